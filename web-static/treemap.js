// <tree-map>: a region's parts and their parts, laid out by d3-hierarchy from its `model`. Each box
// is a link, so the keyboard reaches it.

import {h, update} from './dom.js';
import {count, percent, shareOf} from './format.js';

/** @typedef {{root: Region, weigh: (region: Region) => number}} TreemapModel */

const TITLE_PIXELS = 22;
const GAP_PIXELS = 2;
const SMALLEST_PIXELS = 3;
const LABEL = {width: 56, height: 20};
const NESTING = {width: 90, height: 70};

/** @type {(node: any, least: {width: number, height: number}) => boolean} */
const fits = (node, least) => node.x1 - node.x0 >= least.width && node.y1 - node.y0 >= least.height;

/**
 * @param {any} node of a d3 hierarchy
 * @param {boolean} holdsOthers
 */
function box(node, holdsOthers) {
    /** @type {Region} */
    const region = node.data;
    const share = shareOf(region.edges, region.edges_total);
    const unreached = `${count(region.edges_total - region.edges)} unreached`;
    const title = `${region.name}: ${unreached}, ${percent(share)} of ` +
        `${count(region.edges_total)} edges reached`;
    const name = region.name.split(/(?<=[_/])/).map(word => [word, !holdsOthers && h('wbr')]);
    const labelled = fits(node, LABEL);
    const hasDetail = holdsOthers || fits(node, {width: NESTING.width, height: 2 * LABEL.height});
    return h('a', {
        'class': holdsOthers ? 'holder' : 'leaf', 'href': region.href, title, 'aria-label': title,
        'tabindex': !labelled && '-1', 'data-key': region.href,
        'look': {left: `${node.x0}px`, top: `${node.y0}px`, width: `${node.x1 - node.x0}px`,
            height: `${node.y1 - node.y0}px`, share},
    }, labelled && [h('b', {}, name), hasDetail && h('span', {}, unreached)]);
}

class Treemap extends HTMLElement {
    constructor() {
        super();
        this.watcher = new ResizeObserver(() => this.draw());
        /** @type {TreemapModel | null} */
        this.shown = null;
    }

    /** @param {TreemapModel} model */
    set model(model) {
        this.shown = model;
        this.draw();
    }

    connectedCallback() {
        this.watcher.observe(this);
    }

    disconnectedCallback() {
        this.watcher.disconnect();
    }

    /**
     * The region's parts, laid out in a rectangle.
     * @param {Region} region
     * @param {number[]} bounds left, top, right and bottom
     * @returns {any[]}
     */
    place(region, [left, top, right, bottom]) {
        const {weigh} = /** @type {TreemapModel} */ (this.shown);
        const tree = d3.hierarchy(region, /** @param {Region} part */ part =>
            part === region ? [...part.children].sort((a, b) => weigh(b) - weigh(a)) : null);
        tree.sum(/** @param {Region} part */ part => part === region ? 0 : weigh(part));
        d3.treemap().tile(d3.treemapSquarify.ratio(1.3)).size([right - left, bottom - top])
            .paddingInner(GAP_PIXELS).round(true)(tree);
        return (tree.children || [])
            .map(/** @param {any} node */ ({data, x0, y0, x1, y1}) =>
                ({data, x0: x0 + left, y0: y0 + top, x1: x1 + left, y1: y1 + top}))
            .filter(/** @param {any} node */ node =>
                fits(node, {width: SMALLEST_PIXELS, height: SMALLEST_PIXELS}));
    }

    draw() {
        if (!this.shown || !this.isConnected) return;
        const outer = this.place(this.shown.root, [0, 0, this.clientWidth, this.clientHeight]);
        update(this, outer.map(node => {
            if (node.data.children.length === 0 || !fits(node, NESTING)) return box(node, false);
            const inner = this.place(node.data, [node.x0 + GAP_PIXELS, node.y0 + TITLE_PIXELS,
                node.x1 - GAP_PIXELS, node.y1 - GAP_PIXELS]);
            return [box(node, true), inner.map(part => box(part, false))];
        }));
        // The content security policy forbids the style attribute, but not the style object.
        for (const element of /** @type {any} */ (this.children)) {
            const {share, ...bounds} = element.look;
            Object.assign(element.style, bounds);
            element.style.setProperty('--share', share);
        }
    }
}

customElements.define('tree-map', Treemap);

/** @param {TreemapModel} model */
export const treemap = model => h('tree-map', {model});
