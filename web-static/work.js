// Who does the fuzzing, and what each way of making programs yields.

import {readAll} from './api.js';
import {h} from './dom.js';
import {amount, count, shareOf, shellWord, short} from './format.js';
import {pagedTable} from './table.js';
import {
    badge, card, chooser, code, empty, heading, meter, muted, searchBox, toolbar,
} from './widgets.js';

/** @param {Campaign} campaign */
export const joinAdvice = ({folder}) =>
    ['Add one with ', code(`specular worker --join ${shellWord(`${folder}/join.conf`)}`), '.'];

/** @type {Column<FuzzWorker>[]} */
const WORKER_COLUMNS = [
    {title: 'Worker', sort: 'name', rises: true, style: 'wide', cell: worker =>
        [worker.name, h('code', {class: 'muted line'}, worker.id)]},
    {title: 'State', cell: worker => worker.present ? badge('present', 'good') : badge('gone')},
    {title: 'Jobs', sort: 'jobs', style: 'number', cell: worker => count(worker.jobs)},
    {title: 'Batches', sort: 'batches', style: 'number optional',
        cell: worker => count(worker.batches)},
    {title: 'Executions', sort: 'execs', style: 'number', cell: worker => count(worker.execs)},
];

/** @type {View} */
export async function workers(place, campaign) {
    const usual = campaign.workers > 0 ? 'present' : 'all';
    const shown = place.query.show || usual;
    const rows = await pagedTable(place, {
        part: 'workers', sort: 'execs', columns: WORKER_COLUMNS,
        filters: shown === 'all' ? {} : {present: `${shown === 'present'}`},
        nothing: empty('No such workers', joinAdvice(campaign)),
    });
    return [
        heading('Workers', muted(`${amount(campaign.workers, 'worker')} present`)),
        toolbar(searchBox(place, 'Search workers'),
            chooser({...place, query: {...place.query, show: shown}}, 'show',
                [['present', 'Present'], ['gone', 'Gone'], ['all', 'Present and gone']])),
        card(null, rows),
    ];
}

/** @type {(microseconds: number) => Column<Mutator>[]} */
const mutatorColumns = microseconds => [
    {title: 'Mutator', sort: 'name', rises: true, style: 'wide', cell: row => row.name},
    {title: 'Programs', sort: 'programs', style: 'number', cell: row => short(row.programs)},
    {title: 'Valid', style: 'number optional',
        cell: row => meter(shareOf(row.valid, row.programs))},
    {title: 'Time', sort: 'microseconds', style: 'number optional',
        cell: row => meter(shareOf(row.microseconds, microseconds))},
    {title: 'New edges', sort: 'edges', style: 'number', cell: row => count(row.edges)},
    {title: 'Edges a million programs', style: 'number optional',
        cell: row => short(shareOf(row.edges, row.programs / 1e6))},
    {title: 'New types', sort: 'types', style: 'number optional', cell: row => count(row.types)},
    {title: 'Crashes', sort: 'crashes', style: 'number optional',
        cell: row => count(row.crashes)},
];

/** @type {View} */
export async function mutators(place) {
    /** @type {Mutator[]} */
    const all = await readAll(place, 'mutators', 'mutators', {});
    const rows = await pagedTable(place, {
        part: 'mutators', sort: 'edges',
        columns: mutatorColumns(all.reduce((sum, row) => sum + row.microseconds, 0)),
        nothing: empty('No programs have been made yet'),
    });
    return [heading('Mutators', muted('What each way of making programs costs and yields')),
        card(null, rows)];
}
