// The kept programs, and one of them.

import {amended, link} from './address.js';
import {read} from './api.js';
import {h} from './dom.js';
import {amount, count, duration} from './format.js';
import {pagedTable, searchText} from './table.js';
import {
    badge, card, chooser, code, copyButton, empty, facts, heading, listing, muted, searchBox,
    toolbar,
} from './widgets.js';

const GLIMPSE_SIZE = 160;

/**
 * The line that was searched for, or else the last: a program is kept for what it does in the end.
 * @param {string} script
 * @param {string} [search]
 */
function glimpse(script, search) {
    const lines = script.split('\n').map(line => line.trim());
    const telling = lines.filter(line => search ? line.includes(search) : /[=(]/.test(line));
    return (telling.pop() || lines[0] || '(empty)').slice(0, GLIMPSE_SIZE);
}

/** @type {(place: Place) => Column<Program>[]} */
const columns = place => [
    {title: 'Program', style: 'wide', cell: program =>
        h('a', {class: 'line', href: link(place, 'corpus', program.id)},
            code(glimpse(program.script, searchText(place))))},
    {title: 'Ends', style: 'optional',
        cell: program => program.raises ? badge('raises', 'warn') : muted('cleanly')},
    {title: 'Lines', style: 'number optional',
        cell: program => count(program.script.trimEnd().split('\n').length)},
    {title: 'Edges', sort: 'edges', style: 'number', cell: program => count(program.edges)},
    {title: 'Runs in', sort: 'microseconds', style: 'number optional',
        cell: program => `${count(program.microseconds)} µs`},
    {title: 'Found at', sort: 'found', style: 'number',
        cell: program => duration(program.found_seconds)},
];

/** @type {View} */
async function programList(place, campaign) {
    const {raises, before} = place.query;
    const rows = await pagedTable(place, {
        part: 'corpus', sort: 'found', filters: {raises, before}, columns: columns(place),
        nothing: empty('No such programs yet', 'One is kept when it reaches a new edge or type.'),
        footer: ({next_before: next}) => next && h('div', {class: 'pager'},
            h('span', {}, `The first ${count(next - 1)} programs have not been searched.`),
            h('a', {class: 'button', href: amended(place, {before: `${next}`})}, 'Search on')),
    });
    return [
        heading('Corpus', muted(amount(campaign.corpus, 'program'))),
        toolbar(searchBox(place, 'Search the source text, or give an id'), chooser(place, 'raises',
            [['', 'Any ending'], ['false', 'Ends cleanly'], ['true', 'Raises']])),
        card(null, rows),
    ];
}

/** @type {View} */
async function programPage(place) {
    /** @type {Program} */
    const program = await read(place, `corpus/${encodeURIComponent(place.subject)}`);
    return [
        heading(`Program ${count(program.number)}`, muted(program.id)),
        card(null, facts([
            ['Found at', duration(program.found_seconds)],
            ['Edges', count(program.edges)],
            ['First to reach', amount(program.first_edges, 'edge')],
            ['Runs in', `${count(program.microseconds)} µs`],
            ['Ends', program.raises ? 'with an exception' : 'cleanly'],
        ])),
        card(['Script', copyButton('script', program.script)], listing(program.script)),
        muted('A generated program may call anything. Run it only in a sandbox.'),
    ];
}

/** @type {View} */
export const corpus = (place, campaign) =>
    (place.subject ? programPage : programList)(place, campaign);
