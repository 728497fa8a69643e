// Shows the view that the address names, and keeps it up to date. A view is a function from a place
// to elements: it is simply called again, and the page takes over what has changed.

import {currentPlace, link, queryText} from './address.js';
import {ApiError, ask, isSignedIn, signIn, UNAUTHORIZED, UNREACHABLE} from './api.js';
import {changes} from './changes.js';
import {corpus} from './corpus.js';
import {coverage} from './coverage.js';
import {crashes} from './crashes.js';
import {byId, h, update} from './dom.js';
import {applyTheme, header, signInCard} from './frame.js';
import {attributePage, knowledge, typePage} from './knowledge.js';
import {overview} from './overview.js';
import {finishMove, noteMove} from './scrolling.js';
import {card, code, empty, toast} from './widgets.js';
import {mutators, workers} from './work.js';

const REFRESH_MILLISECONDS = 3000;

/** @type {Map<string, {show: View, needsToken?: boolean, tab?: string}>} */
const VIEWS = new Map(Object.entries({
    overview: {show: overview},
    crashes: {show: crashes, needsToken: true},
    coverage: {show: coverage},
    changes: {show: changes, needsToken: true, tab: 'coverage'},
    knowledge: {show: knowledge, needsToken: true},
    type: {show: typePage, needsToken: true, tab: 'knowledge'},
    attribute: {show: attributePage, needsToken: true, tab: 'knowledge'},
    corpus: {show: corpus, needsToken: true},
    workers: {show: workers},
    mutators: {show: mutators},
}));

const known = {
    names: /** @type {string[]} */ ([]),
    campaign: /** @type {Campaign | null} */ (null),
    connected: true,
    heard: '',
};
let round = 0;
let timer = 0;
/** The page that is showing, whatever its query, and whether to somebody who is signed in. */
let page = '';

/** @param {Place} place */
function isLocked(place) {
    const view = VIEWS.get(place.view);
    return Boolean(view && view.needsToken) && !isSignedIn();
}

async function followSignInLink() {
    const match = /^#sign-in=(.*)/.exec(location.hash);
    if (!match) return;
    history.replaceState(history.state, '', '#/');
    try {
        await signIn({code: match[1]});
    } catch (failure) {
        toast(`The link did not sign you in: ${/** @type {Error} */ (failure).message}.`);
    }
}

/**
 * @param {Place} place
 * @returns {Promise<Child>}
 */
async function contentsOf(place) {
    /** @type {{campaigns: Campaign[], unreadable?: Record<string, string>}} */
    const {campaigns, unreadable = {}} = await ask('campaigns');
    known.names = campaigns.map(campaign => campaign.name).concat(Object.keys(unreadable));
    if (known.names.length === 0) {
        return card(null, empty('No campaign yet', 'Start one with ', code('specular run TARGET')));
    }
    place.campaign = place.campaign || known.names[0];
    const exists = known.names.includes(place.campaign);
    const name = exists ? place.campaign : known.names[0];
    const campaign = known.campaign = await ask(`campaigns/${encodeURIComponent(name)}`);
    const view = VIEWS.get(place.view);
    if (!exists || !view) {
        return card(null, empty(`There is no such ${exists ? 'view' : 'campaign'}`,
            h('a', {href: '#/'}, 'Go to the overview')));
    }
    return isLocked(place) ? signInCard(campaign) : view.show(place, campaign);
}

/**
 * @param {Place} place
 * @param {unknown} failure
 */
function explain(place, failure) {
    if (failure instanceof ApiError && failure.status === UNAUTHORIZED) {
        return signInCard(known.campaign);
    }
    if (!(failure instanceof ApiError)) console.error(failure);
    return card(null, empty('This cannot be shown', `${/** @type {Error} */ (failure).message}. `,
        h('a', {href: link(place, tabOf(place))}, 'Go back')));
}

/** @param {Place} place */
function tabOf(place) {
    const view = VIEWS.get(place.view);
    return view && view.tab || place.view;
}

/** @param {Place} place */
function showFrame(place) {
    update(byId('header'), header(place, tabOf(place), known));
    update(byId('connection'), !known.connected && [h('strong', {}, 'The master does not answer.'),
        known.heard && ` This is what it said at ${known.heard}.`, ' Trying again…']);
    document.body.classList.toggle('stale', !known.connected);
    const open = known.campaign && known.campaign.open_crashes;
    const names = [place.view, place.campaign, 'Specular'].filter(Boolean);
    document.title = `${open ? `(${open}) ` : ''}${names.join(' · ')}`;
}

/** @param {Place} place */
function turnPage(place) {
    const {owner, kind} = place.query;
    const address = link(place, place.view, place.subject) + queryText({owner, kind});
    const next = `${address} ${isSignedIn()}`;
    if (next === page) return;
    const main = byId('main');
    if (main.contains(document.activeElement)) main.focus({preventScroll: true});
    main.replaceChildren(
        isLocked(place) ? signInCard(known.campaign) : h('div', {class: 'loading'}, 'Loading…'));
    page = next;
    scrollTo(0, 0);
    showFrame(place);
}

async function show() {
    const own = ++round;
    clearTimeout(timer);
    await followSignInLink();
    const place = currentPlace();
    turnPage(place);
    let contents, connected = true;
    try {
        contents = await contentsOf(place);
    } catch (failure) {
        connected = !(failure instanceof ApiError && failure.status === UNREACHABLE);
        if (connected && own === round) contents = explain(place, failure);
    }
    if (own !== round) return;
    known.connected = connected;
    if (connected) {
        known.heard = new Date().toLocaleString();
        update(byId('main'), contents);
        finishMove();
    }
    showFrame(place);
    timer = setTimeout(() => document.hidden || show(), REFRESH_MILLISECONDS);
}

/** @param {KeyboardEvent} event */
function focusSearch(event) {
    const box = document.querySelector('input[type=search]');
    if (event.key !== '/' || event.target instanceof HTMLInputElement || !box) return;
    event.preventDefault();
    /** @type {HTMLInputElement} */ (box).focus();
}

addEventListener('hashchange', () => {
    noteMove();
    show();
});
addEventListener('sessionend', () => {
    toast('You are signed out: the server has restarted, or its token was replaced.');
    show();
});
// Another tab has signed in or out.
addEventListener('storage', show);
addEventListener('refresh', show);
addEventListener('keydown', focusSearch);
document.addEventListener('visibilitychange', () => document.hidden || show());
applyTheme();
