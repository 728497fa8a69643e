// The crash list, and one bug with its report, its members and its state.

import {link, refresh} from './address.js';
import {ApiError, ask, read, UNREACHABLE} from './api.js';
import {acceptEdit, h, isEdited} from './dom.js';
import {amount, count, duration, shortCommit} from './format.js';
import {pagedTable, table} from './table.js';
import {
    badge, card, chooser, code, copyButton, empty, facts, heading, listing, muted, notice,
    options, searchBox, toast, toolbar,
} from './widgets.js';

/** @type {Record<string, string>} */
const CLASS_TONES = {
    'memory-write': 'bad', 'memory-read': 'bad', 'null-dereference': 'warn', 'assertion': 'warn',
    'undefined-behaviour': 'warn', 'uninitialized-read': 'warn', 'leak': 'info',
    'wrong-result': 'info', 'stack-exhaustion': '', 'out-of-memory': '', 'timeout': '',
    'deliberate-abort': '',
};
/** @type {Record<string, string>} */
const STATE_TONES = {new: 'info', reported: 'violet', fixed: 'good', ignored: '', duplicate: ''};

/** @param {Record<string, string>} tones */
const choicesOf = tones => Object.keys(tones).map(name => [name]);

/** @type {(place: Place, crash: Crash) => string} */
const addressOf = (place, crash) => link(place, 'crashes', crash.id);

/** @param {Crash | Symptom} crash */
const classBadge = crash => badge(crash.class, CLASS_TONES[crash.class]);

/** @param {Crash} crash */
const stateBadges = crash => [
    crash.came_back ? badge('came back', 'bad') : badge(crash.state, STATE_TONES[crash.state]),
    crash.reproduced === 0 && badge('flaky'),
    crash.retest && crash.state !== 'fixed' && badge('unknown on this build', 'warn'),
];

/**
 * @param {Place} place
 * @returns {Column<Crash>[]}
 */
export const crashColumns = place => [
    {title: 'Crash', style: 'wide', cell: crash => [
        h('a', {href: addressOf(place, crash)}, crash.title),
        crash.members.length > 1 && [' ', badge(`shows in ${crash.members.length} ways`)],
        h('code', {class: 'muted line'}, `${crash.id}  ${crash.frames.join(' < ')}`)]},
    {title: 'Class', sort: 'severity', rises: true, style: 'optional', cell: classBadge},
    {title: 'State', sort: 'state', rises: true, cell: stateBadges},
    {title: 'Hits', sort: 'hits', style: 'number optional', cell: crash => count(crash.hits)},
    {title: 'Found at', sort: 'found', style: 'number optional',
        cell: crash => duration(crash.first_seen_seconds)},
];

/** @param {Campaign} campaign */
export const pendingNotice = campaign => campaign.pending_crashes > 0 && notice('warn',
    `${amount(campaign.pending_crashes, 'crash waits', 'crashes wait')} to be verified.`,
    campaign.workers > 0 ? 'Workers do that as soon as the sanitized builds are compiled.' :
        campaign.running ? 'Start a worker.' : 'Resume the campaign.');

/** The addresses of the crashes that are ticked in the list. */
const ticked = new Set();

/** @type {(marked: number, failure: unknown) => string} */
function explainFailure(marked, failure) {
    const reason = failure instanceof ApiError && failure.status === UNREACHABLE ?
        'The master did not answer. It may not have been saved.' :
        `Not marked: ${/** @type {Error} */ (failure).message}.`;
    return marked > 0 ? `Marked ${count(marked)}, and stopped at the next. ${reason}` : reason;
}

/**
 * @param {Place} place
 * @param {Crash[]} chosen
 * @param {HTMLFormElement} form
 */
async function mark(place, chosen, form) {
    const {state, link: linkField, duplicate_of: original} = /** @type {any} */ (form.elements);
    const typed = linkField.value, marked = state.value;
    // A link that was not touched here may have been changed elsewhere since it was read.
    const details = marked === 'duplicate' ? {duplicate_of: original.value.trim()} :
        marked !== 'new' && isEdited(linkField) ? {link: typed.trim()} : {};
    let done = 0;
    try {
        for (const crash of chosen) {
            const path = [place.campaign, 'crashes', crash.id].map(encodeURIComponent).join('/');
            await ask(`campaigns/${path}/state`, {state: marked, ...details});
            ticked.delete(addressOf(place, crash));
            done++;
        }
        // In the list, the next crashes to be marked must not get this link.
        if (place.subject) acceptEdit(linkField, typed);
        else linkField.value = '';
        toast(`Marked ${done > 1 ? `${count(done)} crashes ` : ''}as ${marked}.`);
    } catch (failure) {
        toast(explainFailure(done, failure));
    }
    refresh();
}

/**
 * The style sheet shows the field that the chosen state takes.
 * @param {Place} place
 * @param {Crash[]} chosen
 * @param {{state: string, link?: string | null, duplicate_of?: string | null}} shown at first
 * @param {Child} lead
 */
function stateForm(place, chosen, shown, lead = null) {
    /** @param {Event & {target: HTMLFormElement}} event */
    const onsubmit = event => {
        event.preventDefault();
        mark(place, chosen, event.target);
    };
    return h('form', {class: 'toolbar marking', onsubmit}, lead,
        h('select', {'name': 'state', 'aria-label': 'State'},
            options(choicesOf(STATE_TONES), shown.state)),
        h('input', {'name': 'link', 'value': shown.link || '', 'aria-label': 'Link',
            'placeholder': 'Link to the report (optional)'}),
        h('input', {'name': 'duplicate_of', 'value': shown.duplicate_of || '',
            'aria-label': 'Duplicate of', 'placeholder': 'Id of the crash that it repeats'}),
        h('button', {disabled: chosen.length === 0}, 'Set state'));
}

/** @type {(place: Place, rows: Crash[], label: string) => Node} */
function tickBox(place, rows, label) {
    const addresses = rows.map(crash => addressOf(place, crash));
    /** @param {{target: HTMLInputElement}} event */
    const onchange = ({target}) => {
        addresses.forEach(address => ticked[target.checked ? 'add' : 'delete'](address));
        refresh();
    };
    return h('input', {'type': 'checkbox', 'aria-label': label, onchange,
        'checked': addresses.every(address => ticked.has(address))});
}

/**
 * It marks only crashes that are on the page.
 * @param {Place} place
 * @param {Crash[]} rows
 */
function listForm(place, rows) {
    const chosen = rows.filter(crash => ticked.has(addressOf(place, crash)));
    return stateForm(place, chosen, {state: 'reported'}, h('label', {},
        tickBox(place, rows, 'Choose all on this page'), `${count(chosen.length)} chosen`));
}

/** @type {View} */
async function crashList(place, campaign) {
    const {state, all} = place.query;
    const isFiltered = state || place.query.class;
    /** @type {Column<Crash>} */
    const ticks = {title: '', style: 'tick',
        cell: crash => tickBox(place, [crash], `Choose ${crash.id}`)};
    const rows = await pagedTable(place, {
        part: 'crashes', sort: 'severity', columns: [ticks, ...crashColumns(place)],
        header: shown => listForm(place, shown),
        filters: {all, class: place.query.class, ...state === 'open' ? {open: 'true'} : {state}},
        nothing: isFiltered ? empty('No crash is of this kind', 'Try other filters.') :
            empty('No crashes so far', 'Each one appears here once it has been replayed.'),
    });
    return [
        heading('Crashes', muted(`${count(campaign.open_crashes)} open of ` +
            `${count(campaign.crashes)}, and ${count(campaign.hidden_crashes)} hidden`)),
        h('div', {class: 'notices'}, pendingNotice(campaign)),
        toolbar(searchBox(place, 'Search titles, ids, stacks and scripts'),
            chooser(place, 'class', [['', 'Any class'], ...choicesOf(CLASS_TONES)]),
            chooser(place, 'state', [['', 'Any state'], ['open'], ...choicesOf(STATE_TONES)]),
            chooser(place, 'all', [['', 'Without hidden'], ['true', 'With hidden']])),
        card(null, rows),
    ];
}

/**
 * @param {Place} place
 * @param {string} id
 * @param {'join' | 'split'} action
 * @param {object} body
 * @param {string} done what to say afterwards
 */
async function regroup(place, id, action, body, done) {
    try {
        const path = [place.campaign, 'crashes', id, action].map(encodeURIComponent).join('/');
        await ask(`campaigns/${path}`, body);
        toast(done);
    } catch (failure) {
        toast(`Not changed: ${/** @type {Error} */ (failure).message}.`);
    }
    refresh();
}

/** @type {(place: Place, crash: Crash) => Node} */
function membersCard(place, crash) {
    /** @param {Event & {target: any}} event */
    const onsubmit = event => {
        event.preventDefault();
        const id = event.target.elements.other.value.trim();
        regroup(place, crash.id, 'join', {id}, `Joined ${id} to this bug.`);
    };
    /** @param {Symptom} member */
    const splitButton = ({id}) => h('button', {'aria-label': `Split off ${id}`,
        'onclick': () => regroup(place, id, 'split', {}, `${id} is now a bug of its own.`)},
    'Split off');
    /** @type {Column<Symptom>[]} */
    const columns = [
        {title: 'Crash', style: 'wide', cell: member => [member.title,
            h('code', {class: 'muted line'}, `${member.id}  ${member.frames.join(' < ')}`),
            h('details', {}, h('summary', {}, 'Script'), listing(member.script))]},
        {title: 'Class', style: 'optional', cell: classBadge},
        {title: 'Hits', style: 'number optional', cell: member => count(member.hits)},
        {title: '', cell: splitButton},
    ];
    return card('How it shows', crash.symptoms.length > 1 && table(columns, crash.symptoms),
        h('form', {class: 'toolbar', onsubmit},
            h('input', {'name': 'other', 'required': true, 'aria-label': 'Id to join',
                'placeholder': 'Id of a crash with the same cause'}),
            h('button', {}, 'Join')));
}

/** @type {(commit: string | null, note: string | null) => Child} */
const bisected = (commit, note) => commit ? [code(shortCommit(commit)), ' ', note] : note;

/** @type {View} */
async function crashPage(place) {
    /** @type {Crash} */
    const crash = await read(place, `crashes/${encodeURIComponent(place.subject)}`);
    const original = crash.duplicate_of;
    return [
        heading(crash.title, copyButton('report', crash.markdown, 'primary')),
        h('div', {class: 'notices'}, crash.newer_version && notice('warn',
            `${crash.target} ${crash.version} is not the newest release.`,
            `This may be fixed already. Try ${crash.newer_version} or later.`)),
        card(null, facts([
            ['Id', code(crash.id)],
            ['Class', classBadge(crash)],
            ['State', stateBadges(crash)],
            ['Hits', count(crash.hits)],
            ['Found at', duration(crash.first_seen_seconds)],
            ['Reproduced', `in ${crash.reproduced} of ${amount(crash.attempts, 'run')}`],
            ['Cause', crash.cause],
            ['Needs', crash.needs.join(', ')],
            ['Refused kind', crash.refused],
            ['Introduced', bisected(crash.introduced, crash.introduced_note)],
            ['Fixed by', bisected(crash.fixed_by, crash.fixed_by_note)],
            ['Retest', crash.retest],
            ['Repeats', original && h('a', {href: link(place, 'crashes', original)}, original)],
            ['Link', crash.link && h('a', {href: crash.link, rel: 'noreferrer'}, crash.link)],
        ]), stateForm(place, [crash], crash)),
        h('div', {class: 'pair'},
            card(['Script', copyButton('script', crash.script)], listing(crash.script)),
            card('Stack', h('ol', {class: 'stack', start: '0', tabindex: '0'},
                crash.stack.map(name =>
                    h('li', {class: !crash.frames.includes(name) && 'muted'}, name))))),
        card('Report', listing(crash.report)),
        membersCard(place, crash),
        crash.reproducers.slice(1).map(({script}) => card(
            ['Another script, which may be another bug', copyButton('script', script)],
            listing(script))),
    ];
}

/** @type {View} */
export const crashes = (place, campaign) =>
    (place.subject ? crashPage : crashList)(place, campaign);
