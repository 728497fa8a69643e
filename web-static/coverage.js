// What has not been reached, by folder, file and function. The subject is a folder or a file.

import {amended, link} from './address.js';
import {readAll} from './api.js';
import {h} from './dom.js';
import {count, percent, shareOf} from './format.js';
import {pagedTable} from './table.js';
import {treemap} from './treemap.js';
import {card, code, empty, heading, meter, muted, searchBox, segments, toolbar} from './widgets.js';

/** The server reads the whole edge table for each answer, and only a new edge changes that. */
let known = {stamp: '', files: /** @type {CoveredFile[]} */ ([])};

/**
 * @param {Place} place
 * @param {Campaign} campaign
 */
async function readFiles(place, campaign) {
    const stamp = `${campaign.name} ${campaign.build} ${campaign.edges}`;
    if (known.stamp !== stamp) {
        known = {stamp, files: await readAll(place, 'coverage', 'files', {sort: 'name'})};
    }
    return known.files;
}

/** @param {Edges} part */
const unreached = part => part.edges_total - part.edges;

/** @type {(place: Place, path: string, query?: Query) => string} */
const pathLink = (place, path, query) =>
    link(place, 'coverage', path, {area: place.query.area, ...query});

/** @type {(name: string, href: string, parts: Edges[], children: Region[]) => Region} */
const regionOf = (name, href, parts, children) => ({
    name, href, children,
    edges: parts.reduce((sum, part) => sum + part.edges, 0),
    edges_total: parts.reduce((sum, part) => sum + part.edges_total, 0),
});

/**
 * The parts of a folder. One that holds a single thing is shown as that thing.
 * @param {Place} place
 * @param {string} prefix of all the files
 * @param {CoveredFile[]} files
 * @returns {Region[]}
 */
function folderRegions(place, prefix, files) {
    /** @type {Map<string, CoveredFile[]>} */
    const groups = new Map();
    for (const file of files) {
        const end = file.file.indexOf('/', prefix.length + 1);
        const path = end < 0 ? file.file : file.file.slice(0, end + 1);
        groups.set(path, [...groups.get(path) || [], file]);
    }
    return Array.from(groups, ([path, held]) => {
        const name = path === '?' ? '(unknown)' : path.slice(prefix.length);
        const children = path.endsWith('/') ? folderRegions(place, path, held) : [];
        if (children.length === 1) return {...children[0], name: name + children[0].name};
        return regionOf(name, pathLink(place, path.replace(/\/$/, '')), held, children);
    });
}

/** @param {Place} place */
async function functionRegions(place) {
    /** @type {CoveredFunction[]} */
    const functions = await readAll(place, 'coverage/functions', 'functions',
        {path: place.subject, sort: 'name'});
    return functions.map(part =>
        regionOf(part.function, amended(place, {name: part.function, q: ''}), [part], []));
}

/** @param {Place} place */
function trail(place) {
    const names = place.subject ? place.subject.split('/') : [];
    return h('span', {class: 'trail'}, h('a', {href: pathLink(place, '')}, 'All source'),
        names.map((name, index) => name && [muted(' / '),
            h('a', {href: pathLink(place, names.slice(0, index + 1).join('/'))}, name)]));
}

/**
 * @param {Place} place
 * @param {Region} root
 */
function mapCard(place, root) {
    const byAll = place.query.area === 'all';
    const areas = segments([['Unreached edges', amended(place, {area: ''}), !byAll],
        ['All edges', amended(place, {area: 'all'}), byAll]]);
    const legend = h('div', {class: 'legend muted'},
        `The area shows ${byAll ? 'all' : 'unreached'} edges.`,
        h('span', {}, 'none reached', h('i'), 'all reached'));
    if (!byAll && unreached(root) === 0) {
        return card([trail(place), areas], empty('Every edge here has been reached'));
    }
    return card([trail(place), areas],
        treemap({root, weigh: byAll ? region => region.edges_total : unreached}), legend);
}

/** @type {Column<Edges>[]} */
const EDGE_COLUMNS = [
    {title: 'Unreached', sort: 'unreached', style: 'number', cell: part => count(unreached(part))},
    {title: 'Edges', sort: 'edges_total', style: 'number optional',
        cell: part => count(part.edges_total)},
    {title: 'Reached', sort: 'share', rises: true, style: 'number',
        cell: part => meter(shareOf(part.edges, part.edges_total))},
];

/**
 * @param {Place} place
 * @param {boolean} ofFunctions
 */
function partTable(place, ofFunctions) {
    /** @type {Column<CoveredFile & CoveredFunction>[]} */
    const own = ofFunctions ? [
        {title: 'Function', sort: 'name', rises: true, style: 'wide', cell: part => [
            code(part.function), h('a', {class: 'muted line', href: pathLink(place, part.file)},
                `${part.file}:${part.line}`)]},
    ] : [
        {title: 'File', sort: 'name', rises: true, style: 'wide',
            cell: part => h('a', {href: pathLink(place, part.file)}, code(part.file))},
        {title: 'Functions', style: 'number optional',
            cell: part => `${count(part.functions)} of ${count(part.functions_total)}`},
    ];
    return pagedTable(place, {
        part: ofFunctions ? 'coverage/functions' : 'coverage',
        name: ofFunctions ? 'functions' : 'files',
        sort: 'unreached', filters: {path: place.subject, name: place.query.name},
        columns: [...own, ...EDGE_COLUMNS], nothing: null,
        footer: () => place.query.name && h('div', {class: 'pager'},
            h('a', {href: amended(place, {name: ''})}, 'Show all functions')),
    });
}

/** @type {View} */
export async function coverage(place, campaign) {
    const all = await readFiles(place, campaign);
    if (all.length === 0) {
        return [heading('Coverage'), card(null, empty('No coverage by file',
            'Only a target with a driver has a table from edges to source lines.'))];
    }
    const path = place.subject, prefix = path && `${path}/`;
    const files = all.filter(({file}) => file === path || file.startsWith(prefix));
    if (files.length === 0) {
        return [heading('Coverage'), card(trail(place), empty('The build has no such file'))];
    }
    const isFile = files[0].file === path;
    const ofFunctions = isFile || place.query.list === 'functions';
    const [parts, rows] = await Promise.all([
        isFile ? functionRegions(place) : folderRegions(place, prefix, files),
        partTable(place, ofFunctions)]);
    const root = regionOf(path, '', files, parts);
    return [
        heading('Coverage', muted(`${count(root.edges)} of ${count(root.edges_total)} edges ` +
            `reached, ${percent(shareOf(root.edges, root.edges_total))}`),
        h('a', {href: link(place, 'changes')}, 'Changed lines')),
        mapCard(place, root),
        toolbar(searchBox(place, `Search ${ofFunctions ? 'functions' : 'files'}`),
            !isFile && segments([['Files', pathLink(place, path), !ofFunctions],
                ['Functions', pathLink(place, path, {list: 'functions'}), ofFunctions]])),
        card(null, rows),
    ];
}
