// The lines that have changed lately, and which of them have been reached.

import {link} from './address.js';
import {h} from './dom.js';
import {amount, count, percent, shareOf} from './format.js';
import {pagedTable} from './table.js';
import {badge, card, chooser, code, empty, heading, muted, searchBox, toolbar} from './widgets.js';

/** @type {Record<string, string>} */
const KINDS = {edit: '', deletion: 'Lines were removed after this. ', use: 'Uses what changed. '};

/** @param {Edges} part */
const toneOf = ({edges, edges_total: total}) =>
    total === 0 ? '' : edges === total ? 'good' : edges > 0 ? 'warn' : 'bad';

/**
 * Only the start of a block has an edge, so of other lines only their function is known.
 * @param {Change} change
 */
function verdict(change) {
    if (change.edges_total > 0) {
        return badge(`${count(change.edges)} of ${count(change.edges_total)}`, toneOf(change));
    }
    if (!change.function) return muted('no code');
    return change.function_reached ? badge('its function') : badge('not reached', 'bad');
}

/** @param {ChangedLine} line */
const sourceLine = line => h('span', {
    class: toneOf(line),
    title: line.edges_total > 0 && `${line.edges} of ${amount(line.edges_total, 'edge')} reached`,
}, muted(`${line.line}`.padStart(6)), `  ${line.text}\n`);

/**
 * @param {Place} place
 * @returns {Column<Change>[]}
 */
const columns = place => [
    {title: 'Change', style: 'wide', cell: change => [
        h('a', {href: link(place, 'coverage', change.file, {line: `${change.lines[0].line}`})},
            code(change.file)), ' ', muted(KINDS[change.kind], change.function),
        h('pre', {class: 'source', tabindex: '0'}, change.lines.map(sourceLine))]},
    {title: 'Within', style: 'number optional', cell: change => amount(change.days, 'day')},
    {title: 'Edges reached', style: 'number', cell: verdict},
];

/** @type {View} */
export async function changes(place) {
    const {unreached} = place.query;
    const rows = await pagedTable(place, {
        part: 'coverage/changes', name: 'changes', sort: '', filters: {unreached},
        columns: columns(place),
        nothing: unreached ? empty('No changed line is left unreached') : empty('No changed lines',
            'A target that is built from git shows the compiled code of its last 90 days here.'),
        footer: page => page.edges_total > 0 && h('div', {class: 'pager'},
            `${count(page.edges)} of the ${count(page.edges_total)} edges on these lines are ` +
            `reached, ${percent(shareOf(page.edges, page.edges_total))}`),
    });
    return [
        heading('Changed lines', h('a', {href: link(place, 'coverage')}, 'All source')),
        toolbar(searchBox(place, 'Search files and functions'),
            chooser(place, 'unreached', [['', 'All changes'], ['true', 'Not fully reached']])),
        card(null, rows),
    ];
}
