// What the fuzzer has learned: the lists, one type, and one attribute.

import {link} from './address.js';
import {read, readAll} from './api.js';
import {h} from './dom.js';
import {amount, count, shareOf} from './format.js';
import {pagedTable, searchText, table} from './table.js';
import {
    card, code, empty, facts, heading, meter, muted, searchBox, segments, toolbar,
} from './widgets.js';

/** @type {(place: Place, name: string) => Node} */
const typeLink = (place, name) => h('a', {href: link(place, 'type', name)}, code(name));

/** @type {(place: Place, key: AttributeKey, ...text: Child[]) => Node} */
const attributeLink = (place, {owner, kind, name}, ...text) =>
    h('a', {href: link(place, 'attribute', name, {owner, kind})}, code(text));

/** @param {AttributeKey} key */
const ownerPrefix = ({owner}) => /^<(global|syntax)>$/.test(owner) ? `${owner} ` : `${owner}.`;

/** @type {(place: Place) => Column<AttributeKey>} */
const keyColumn = place => ({
    title: 'Attribute', sort: 'name', rises: true, style: 'wide',
    cell: key => attributeLink(place, key, muted(ownerPrefix(key)), key.name),
});

/** @type {(place: Place) => Column<KnownType>[]} */
const typeColumns = place => [
    {title: 'Type', sort: 'name', rises: true, style: 'wide',
        cell: type => typeLink(place, type.name)},
    {title: 'Attributes', sort: 'attributes', style: 'number',
        cell: type => type.attributes === null ? '–' : count(type.attributes)},
    {title: 'Programs', sort: 'programs', style: 'number', cell: type => count(type.programs)},
];

/** @type {(place: Place) => Column<Attribute>[]} */
const attributeColumns = place => [
    {...keyColumn(place),
        cell: row => [keyColumn(place).cell(row), row.denied && muted(` denied: ${row.denied}`)]},
    {title: 'Kind', style: 'optional', cell: row => muted(row.kind)},
    {title: 'Tried', sort: 'chosen', style: 'number', cell: row => count(row.chosen)},
    {title: 'Succeeded', style: 'number',
        cell: row => row.chosen > 0 ? meter(shareOf(row.succeeded, row.chosen)) : '–'},
    {title: 'Hung or crashed', sort: 'costly', style: 'number optional',
        cell: row => count(row.costly)},
    {title: 'Signatures', sort: 'signatures', style: 'number optional',
        cell: row => count(row.signatures)},
];

/** @type {Column<Signature>[]} */
const SIGNATURE_COLUMNS = [
    {title: 'Receiver', style: 'optional', cell: row => code(row.receiver)},
    {title: 'Arguments and result', style: 'wide',
        cell: row => code(`(${row.arguments.join(', ')})`, row.result && muted(' → '), row.result)},
];

/** @type {Column<Hint>[]} */
const HINT_COLUMNS = [
    {title: 'Hint', cell: row => row.hint},
    {title: 'Of', style: 'optional', cell: row => muted(row.position >= 0 ?
        `argument ${row.position + 1}` : /hook|changes/.test(row.hint) ? 'receiver' : 'call')},
    {title: 'Value', style: 'wide', cell: row => code(row.value)},
];

/**
 * @param {Place} place
 * @param {Campaign} campaign
 * @returns {Record<string, {label: string} & import('./table.js').List<any>>}
 */
function lists(place, campaign) {
    const nothing = empty('Nothing learned yet', 'This fills in as workers fuzz.');
    const attributes = {part: 'attributes', columns: attributeColumns(place), nothing};
    const hints = {part: 'hints', sort: 'name', columns: [keyColumn(place), ...HINT_COLUMNS]};
    return {
        types: {label: 'Types', part: 'types', sort: 'programs', columns: typeColumns(place),
            nothing},
        attributes: {label: 'Methods', ...attributes, sort: 'name'},
        failing: {label: 'Never succeeded', ...attributes, sort: 'chosen',
            columns: attributes.columns.filter(({title}) => !/^(Succeeded|Signatures)/.test(title)),
            filters: {succeeded: 'false'},
            nothing: campaign.attributes > 0 ? empty('Every known method has succeeded') : nothing},
        denied: {label: 'Denied', ...attributes, sort: 'name', filters: {denied: 'true'},
            nothing: empty('No call is denied',
                'A call that exits, blocks or aborts on purpose is listed here, and seldom made.')},
        signatures: {label: 'Signatures', part: 'signatures', sort: 'name', nothing,
            columns: [keyColumn(place), ...SIGNATURE_COLUMNS]},
        hooks: {label: 'Hooks', ...hints, filters: {hint: 'hook'}, nothing},
        hints: {label: 'All hints', ...hints, nothing},
    };
}

/** @type {View} */
export async function knowledge(place, campaign) {
    const all = lists(place, campaign);
    const chosen = Object.keys(all).includes(place.query.list) ? place.query.list : 'types';
    return [
        heading('Knowledge', muted([amount(campaign.types, 'type'),
            amount(campaign.attributes, 'attribute'),
            amount(campaign.signatures, 'signature')].join(', '))),
        toolbar(searchBox(place, chosen === 'types' ? 'Search types' : 'Search Type.method'),
            segments(Object.entries(all).map(([list, {label}]) =>
                [label, link(place, 'knowledge', '', {list, q: place.query.q}), list === chosen]))),
        card(null, await pagedTable(place, all[chosen])),
    ];
}

/**
 * @param {Place} place
 * @param {AttributeKey[]} attributes
 */
function inherited(place, attributes) {
    const search = searchText(place).toLowerCase();
    const found = attributes.filter(key => [`${place.subject}.`, ownerPrefix(key)]
        .some(prefix => (prefix + key.name).toLowerCase().includes(search)));
    const owners = new Set(found.map(key => key.owner));
    owners.delete(place.subject);
    return Array.from(owners, owner => card(h('span', {}, 'From ', code(owner)),
        h('p', {class: 'names'}, found.filter(key => key.owner === owner)
            .map(key => attributeLink(place, key, key.name)))));
}

/** @type {View} */
export async function typePage(place) {
    const [type, own] = await Promise.all([
        read(place, `types/${encodeURIComponent(place.subject)}`),
        pagedTable(place, {
            part: 'attributes', sort: 'name', columns: attributeColumns(place),
            filters: {owner: place.subject}, nothing: empty('It defines nothing itself'),
            unmatched: 'None of its own attributes matches',
        })]);
    return [
        heading(type.name, muted(`${amount(type.attributes.length, 'attribute')}; in ` +
            `${amount(type.programs, 'program')} of the corpus`)),
        toolbar(searchBox(place, 'Search its attributes')),
        card(null, own),
        inherited(place, type.attributes),
    ];
}

/**
 * Calls are counted and signatures are learned apart, so either may be there without the other.
 * @param {Attribute} attribute
 * @param {Signature[]} signatures
 */
function signaturesCard({succeeded}, signatures) {
    if (signatures.length > 0) {
        const note = h('span', {class: 'readout'}, 'From calls that are not counted above');
        return card(['Signatures', succeeded === 0 && note], table(SIGNATURE_COLUMNS, signatures));
    }
    return card('Signatures', succeeded === 0 ? empty('No call has succeeded yet') :
        empty('No signature is known yet', 'The types in its successful calls were not recorded.'));
}

/** @type {View} */
export async function attributePage(place) {
    const key = {owner: place.query.owner, kind: place.query.kind, name: place.subject};
    const [[attribute], signatures, hints] = await Promise.all(
        ['attributes', 'signatures', 'hints'].map(part => readAll(place, part, part, key)));
    if (!attribute) return card(null, empty('There is no such attribute'));
    return [
        heading(ownerPrefix(attribute) + attribute.name, muted(attribute.kind)),
        card(null, facts([
            ['Tried', count(attribute.chosen)],
            ['Succeeded', count(attribute.succeeded)],
            ['Hung or crashed', count(attribute.costly)],
            ['Denied', attribute.denied ? `It ${attribute.denied}, so it is seldom called` : 'No'],
            ['See also', h('a', {href: link(place, 'corpus', '', {q: attribute.name})},
                'Programs that name it')],
        ])),
        signaturesCard(attribute, signatures),
        hints.length > 0 && card('Hooks and other hints', table(HINT_COLUMNS, hints)),
    ];
}
