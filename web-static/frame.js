// What is around every view: the header, the theme, and signing in.

import {link, refresh} from './address.js';
import {isSignedIn, signIn, signOut} from './api.js';
import {h} from './dom.js';
import {amount, count, shellWord} from './format.js';
import {badge, card, code, options, toast} from './widgets.js';

const THEME_KEY = 'specular-theme';
const TABS = ['Overview', 'Crashes', 'Coverage', 'Knowledge', 'Corpus', 'Workers', 'Mutators'];
const prefersDark = matchMedia('(prefers-color-scheme: dark)');

const systemTheme = () => prefersDark.matches ? 'dark' : 'light';
const otherTheme = () => document.documentElement.dataset.theme === 'dark' ? 'light' : 'dark';

export function applyTheme() {
    document.documentElement.dataset.theme = localStorage.getItem(THEME_KEY) || systemTheme();
    refresh();
}

prefersDark.addEventListener('change', applyTheme);

/** Choosing the system's theme goes back to following the system. */
function switchTheme() {
    if (otherTheme() === systemTheme()) localStorage.removeItem(THEME_KEY);
    else localStorage.setItem(THEME_KEY, otherTheme());
    applyTheme();
}

/**
 * @param {Campaign} campaign
 * @param {boolean} connected
 */
function standing(campaign, connected) {
    if (!connected) return badge('no connection', 'bad');
    if (campaign.cannot_save) return badge('cannot save', 'bad');
    if (!campaign.running) return badge('stopped');
    if (campaign.workers === 0) return badge('no workers', 'warn');
    return badge(`running, ${amount(campaign.workers, 'worker')}`, 'good');
}

/**
 * @param {Place} place
 * @param {string} tab
 * @param {string[]} names
 */
function campaignChooser(place, tab, names) {
    /** @param {{target: HTMLSelectElement}} event */
    const onchange = ({target}) => location.assign(link({...place, campaign: target.value}, tab));
    if (names.length === 1) return h('span', {class: 'name'}, names[0]);
    return h('select', {'aria-label': 'Campaign', onchange},
        options(names.map(name => [name]), place.campaign));
}

/**
 * @param {Place} place
 * @param {string} tab
 * @param {{names: string[], campaign: Campaign | null, connected: boolean}} known
 */
export function header(place, tab, {names, campaign, connected}) {
    const leave = () => {
        signOut();
        refresh();
    };
    const tabs = campaign && TABS.map(label => {
        const view = label.toLowerCase();
        const open = view === 'crashes' ? campaign.open_crashes : 0;
        return h('a', {
            'href': link({...place, campaign: campaign.name}, view),
            'aria-current': view === tab && 'page',
        }, label, open > 0 && badge(count(open), 'bad'));
    });
    return [
        h('div', {class: 'bar'},
            h('a', {class: 'brand', href: '#/'}, h('img', {src: 'icon.svg', alt: ''}),
                h('span', {}, 'Specular')),
            h('div', {class: 'standing'},
                campaign && [campaignChooser(place, tab, names), standing(campaign, connected)]),
            h('button', {class: 'quiet', id: 'theme', onclick: switchTheme},
                otherTheme() === 'dark' ? 'Dark' : 'Light'),
            isSignedIn() && h('button', {class: 'quiet', onclick: leave}, 'Sign out')),
        h('nav', {'aria-label': 'Views'}, tabs),
    ];
}

/** @param {string} token */
async function signInWith(token) {
    try {
        if (!/^[!-~]+$/.test(token)) throw new Error('that is not a token');
        await signIn({token});
    } catch (failure) {
        toast(`Not signed in: ${/** @type {Error} */ (failure).message}.`);
    }
    refresh();
}

/** @param {Campaign | null} campaign if one is known */
export function signInCard(campaign) {
    /** @param {Event & {target: HTMLFormElement}} event */
    const onsubmit = event => {
        event.preventDefault();
        signInWith(`${new FormData(event.target).get('token')}`.trim());
        event.target.reset();
    };
    const folder = campaign ? shellWord(campaign.folder) : 'DIR';
    return card(null, h('div', {class: 'empty'},
        h('h1', {}, 'Sign in to see this'),
        h('p', {}, 'Crashes and programs may be undisclosed bugs. Open the link that ',
            code(`specular dashboard --dir ${folder}`), ' prints, or paste the text of ',
            code('http-token'), ' in that folder.'),
        h('form', {class: 'toolbar', onsubmit},
            h('input', {'name': 'token', 'type': 'password', 'placeholder': 'Token',
                'aria-label': 'Token', 'autocomplete': 'off', 'required': true}),
            h('button', {class: 'primary'}, 'Sign in'))));
}
