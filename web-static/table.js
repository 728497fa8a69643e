// Lists of the API as tables. The server sorts and pages them, as the address says.

import {amended} from './address.js';
import {read} from './api.js';
import {h} from './dom.js';
import {count} from './format.js';
import {empty} from './widgets.js';

const PAGE_ROWS = 50;

/** @param {Node[]} cells the first link of which tells the row from others as the list changes */
function tableRow(cells) {
    const row = h('tr', {}, cells), link = row.querySelector('a');
    if (link) row.dataset.key = link.hash;
    return row;
}

/** @param {Place} place the text in its search box, without the blanks around it */
export const searchText = place => (place.query.q || '').trim();

/**
 * @template Row
 * @param {Column<Row>[]} columns
 * @param {Row[]} rows
 * @param {(column: Column<Row>) => Node} head
 */
export function table(columns, rows,
    head = column => h('th', {class: column.style}, column.title)) {
    return h('div', {class: 'scroller'}, h('table', {},
        h('thead', {}, h('tr', {}, columns.map(head))),
        h('tbody', {}, rows.map(row => tableRow(columns.map(column =>
            h('td', {class: column.style}, column.cell(row))))))));
}

/**
 * @param {Place} place
 * @param {Column<any>} column
 * @param {string} sort the list's order
 */
function sortingHead(place, column, sort) {
    if (!column.sort) return h('th', {class: column.style}, column.title);
    const chosen = column.sort === sort;
    const rises = chosen && place.query.order ? place.query.order === 'asc' : column.rises;
    const order = !chosen ? '' : rises ? 'desc' : 'asc';
    return h('th', {
        'class': column.style, 'aria-sort': chosen && (rises ? 'ascending' : 'descending'),
    }, h('a', {href: amended(place, {sort: column.sort, order})}, column.title));
}

/**
 * @param {Place} place
 * @param {number} shown
 * @param {number} total
 */
function pager(place, shown, total) {
    const offset = Number(place.query.offset) || 0;
    /** @type {(label: string, start: number, exists: boolean) => Node} */
    const step = (label, start, exists) => h('a', {
        class: 'button', href: exists && amended(place, {offset: start > 0 ? `${start}` : ''}),
    }, label);
    return h('div', {class: 'pager'},
        h('span', {}, `${count(offset + 1)}–${count(offset + shown)} of ${count(total)}`),
        total > shown && [step('Previous', offset - PAGE_ROWS, offset > 0),
            step('Next', offset + PAGE_ROWS, offset + shown < total)]);
}

/**
 * @template Row
 * @typedef {object} List
 * @property {string} part of the campaign, in the API
 * @property {string} [name] of the rows in the answer, if not the part's
 * @property {string} sort the order unless the address names one
 * @property {Query} [filters] beside the search
 * @property {Column<Row>[]} columns
 * @property {Child} nothing what stands for an empty list
 * @property {string} [unmatched] what is said if the search finds no row
 * @property {(rows: Row[]) => Child} [header] above the rows, if there are any
 * @property {(page: any) => Child} [footer]
 */

/**
 * @template Row
 * @param {Place} place
 * @param {List<Row>} list
 */
export async function pagedTable(place, list) {
    const {offset, order} = place.query, q = searchText(place);
    const sort = place.query.sort || list.sort;
    const page = await read(place, list.part,
        {q, offset, order, sort, limit: `${PAGE_ROWS}`, ...list.filters});
    /** @type {Row[]} */
    const rows = page[list.name || list.part];
    const footer = list.footer && list.footer(page);
    if (rows.length > 0) {
        return [list.header && list.header(rows),
            table(list.columns, rows, column => sortingHead(place, column, sort)),
            pager(place, rows.length, page.total), footer];
    }
    const back = h('a', {href: amended(place, {q: '', before: ''})}, 'Show the whole list');
    return [q || offset ? empty(list.unmatched || 'Nothing matches', back) : list.nothing, footer];
}
