// Is it running, is it still finding anything, and what did it find?

import {link} from './address.js';
import {isSignedIn, read} from './api.js';
import {chart} from './chart.js';
import {crashColumns, pendingNotice} from './crashes.js';
import {h} from './dom.js';
import {
    amount, count, duration, percent, shareOf, shellWord, short, shortCommit,
} from './format.js';
import {table} from './table.js';
import {card, code, empty, facts, heading, listing, meter, muted, notice} from './widgets.js';
import {joinAdvice} from './work.js';

const RECENT_SECONDS = 3600;
const WORST_CRASHES = '5';

/**
 * @param {Campaign} campaign
 * @param {Point[]} timeline
 */
function workersNotice(campaign, timeline) {
    const join = joinAdvice(campaign);
    if (!campaign.running) {
        return notice('', 'This campaign is stopped.',
            code(`specular run ${campaign.name} --dir ${shellWord(campaign.folder)}`),
            ' carries on from here.');
    }
    if (campaign.workers === 0) {
        return campaign.execs > 0 ? notice('warn', 'All workers have gone.', join) :
            notice('', 'Waiting for the first worker.', join);
    }
    // In an old campaign the points lie hours apart, so the last stored one always counts.
    const most = Math.max(...timeline.filter((point, index) => index >= timeline.length - 2 ||
        point.seconds >= campaign.elapsed_seconds - RECENT_SECONDS).map(point => point.workers));
    return campaign.workers <= most / 2 && notice('warn', 'Workers have gone.',
        `Of the ${count(most)} that were here lately, ${count(campaign.workers)} remain.`);
}

/** @param {Campaign} campaign */
function stallNotice(campaign) {
    const pause = duration(campaign.elapsed_seconds - campaign.last_growth_seconds);
    return campaign.stalled && (campaign.has_coverage ?
        notice('warn', 'Coverage has stalled.', `No new edge in the last ${pause} of fuzzing.`) :
        notice('warn', 'Learning has stalled.', `No new signature in the last ${pause}.`));
}

/**
 * @param {Place} place
 * @param {Campaign} campaign
 */
function tiles(place, campaign) {
    /** @type {(view: string, label: string, value: string, ...notes: string[]) => Node} */
    const tile = (view, label, value, ...notes) =>
        h('a', {'class': 'card tile', 'href': link(place, view), 'data-stat': label},
            muted(label), h('b', {}, value), notes.map(note => muted(note)));
    /** @param {number} second */
    const ago = second => `${duration(campaign.elapsed_seconds - second)} ago`;
    const {edges, edges_total: total, last_crash_seconds: lastCrash} = campaign;
    return h('div', {class: 'tiles'},
        tile('coverage', 'Edges', campaign.has_coverage ? count(edges) : '–',
            total > 0 ? `${percent(shareOf(edges, total))} of ${count(total)}` :
                campaign.has_coverage ? 'of an unknown total' : 'no coverage'),
        tile('crashes', 'Crashes', count(campaign.crashes), lastCrash === null ? 'none so far' :
            `${count(campaign.open_crashes)} open, last ${ago(lastCrash)}`),
        tile('workers', 'Speed', `${short(campaign.execs_per_second)}/s`,
            `${short(campaign.execs)} executions`),
        tile('mutators', 'Valid', percent(campaign.valid_rate), 'steered while under 74%',
            amount(campaign.timeouts, 'time-out')),
        tile('corpus', 'Corpus', count(campaign.corpus), 'programs'),
        tile('knowledge', 'Types', count(campaign.types),
            amount(campaign.signatures, 'signature')));
}

/**
 * @param {Place} place
 * @param {Campaign} campaign
 * @param {Point[]} timeline
 */
function charts(place, campaign, timeline) {
    if (timeline.length < 2) {
        return card(null, empty('Nothing to chart yet', 'That takes some seconds of fuzzing.'));
    }
    /** @type {(since: number, until: number) => void} */
    const zoom = (since, until) => location.assign(link(place, 'overview', '',
        {since: `${Math.max(Math.floor(since), 0)}`, until: `${Math.ceil(until)}`}));
    /** @type {(title: string, value: keyof Point, colour: string, more?: object) => Node} */
    const plot = (title, value, colour, more) => chart({
        title, colour, zoom, format: count, formatAxis: short,
        points: timeline.map(point => [point.seconds, point[value]]), ...more,
    });
    return h('div', {class: 'pair'},
        campaign.has_coverage ? plot('Edges', 'edges', '--accent') :
            plot('Signatures', 'signatures', '--accent'),
        plot('Crashes', 'crashes', '--bad', {steps: true}),
        plot('Executions a second', 'execs_per_second', '--violet'),
        plot('Valid programs (steered)', 'valid_rate', '--good', {
            format: percent, top: 1.001,
            formatAxis: /** @param {number} share */ share => `${count(100 * share)}%`,
        }));
}

/** @param {Place} place */
async function worstCrashes(place) {
    const {crashes, total} = await read(place, 'crashes', {open: 'true', limit: WORST_CRASHES});
    const all = h('a', {href: link(place, 'crashes', '', {state: 'open'})}, `All ${count(total)}`);
    return total > 0 && card(['The worst open crashes', all], table(crashColumns(place), crashes));
}

/** @type {Column<OracleYield>[]} */
const ORACLE_COLUMNS = [
    {title: 'Oracle', style: 'wide', cell: row => row.name},
    {title: 'Time', style: 'number', cell: row => meter(row.share)},
    {title: 'Programs', style: 'number optional', cell: row => short(row.programs)},
    {title: 'Finds', style: 'number', cell: row => count(row.bugs)},
    {title: 'Finds a processor hour', style: 'number optional',
        cell: row => short(shareOf(row.bugs, row.seconds / 3600))},
];

/** @param {Campaign} campaign */
function sweepProgress({sweep: {methods, probed, sites, unreached, tried, left}}) {
    /** @type {(done: number, all: number) => Node} */
    const progress = (done, all) =>
        h('span', {}, meter(shareOf(done, all)), ' ', muted(`${count(done)} of ${count(all)}`));
    return probed > 0 && card('The sweep of callbacks', facts([
        ['Methods probed', progress(probed, methods)],
        ['Sites', `${count(sites)}, and ${count(unreached)} that no program has reached`],
        ['Disturbances tried', progress(tried, tried + left)],
    ]));
}

/** @param {Campaign} campaign */
function branch({follow, commit}) {
    if (!follow) return null;
    const age = follow.fetched_at && Math.max(Date.now() / 1000 - follow.fetched_at, 0);
    return card(follow.active ? 'Following' : 'Followed until its last stop',
        facts([
            ['Branch', `${follow.ref} of ${follow.repository}`],
            ['On commit', commit && code(shortCommit(commit))],
            ['Fetched', age === null ? null : `${duration(age)} ago`],
            ['Bisections to do', count(follow.bisections)],
        ]),
        follow.skipped.map(skipped => h('details', {},
            h('summary', {}, 'Skipped ', code(shortCommit(skipped.commit)), ' ',
                skipped.subject),
            listing(skipped.reason))));
}

/** @type {View} */
export async function overview(place, campaign) {
    const {since, until} = place.query;
    const zoomed = Boolean(since || until);
    const [whole, part, crashes] = await Promise.all([read(place, 'timeline'),
        zoomed && read(place, 'timeline', {since, until, nearest: 'true'}),
        isSignedIn() && worstCrashes(place)]);
    return [
        heading(`${campaign.target} ${campaign.version}`,
            muted(`${duration(campaign.elapsed_seconds)} of fuzzing · build ${campaign.build}`),
            zoomed && h('a', {class: 'button', href: link(place, 'overview')}, 'Show all time')),
        h('div', {class: 'notices'}, workersNotice(campaign, whole.timeline),
            pendingNotice(campaign), stallNotice(campaign), campaign.cannot_save && notice('bad',
                'The master cannot save.', 'Its disk may be full; its log has the cause.'),
            campaign.follow?.problem && notice('warn', 'New commits cannot be fetched.',
                campaign.follow.problem)),
        tiles(place, campaign),
        charts(place, campaign, (part || whole).timeline),
        crashes,
        campaign.oracles.length > 0 &&
            card('Where the time goes', table(ORACLE_COLUMNS, campaign.oracles)),
        sweepProgress(campaign),
        branch(campaign),
    ];
}
