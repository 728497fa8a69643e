// <time-chart>: one value over campaign time, drawn by dygraphs from its `model`.

import {h} from './dom.js';
import {duration} from './format.js';

/**
 * @typedef {object} ChartModel
 * @property {string} title
 * @property {[number, number | null][]} points seconds, and a value
 * @property {(value: number) => string} format
 * @property {(value: number) => string} formatAxis
 * @property {string} colour the name of a CSS variable
 * @property {number} [top] of the axis, if that is fixed
 * @property {boolean} [steps]
 * @property {(since: number, until: number) => void} zoom
 */

const TICK_PIXELS = 80;
const MINUTE = 60, HOUR = 3600, DAY = 86400;
const TICK_SECONDS = [1, 5, 10, 30, MINUTE, 2 * MINUTE, 5 * MINUTE, 10 * MINUTE, 30 * MINUTE, HOUR,
    2 * HOUR, 6 * HOUR, 12 * HOUR, DAY, 2 * DAY, 5 * DAY, 10 * DAY, 15 * DAY, 30 * DAY, 100 * DAY];

// Its legend sets a style attribute, which the content security policy forbids.
Dygraph.PLUGINS.splice(Dygraph.PLUGINS.indexOf(Dygraph.Plugins.Legend), 1);

/** @type {(least: number, most: number, pixels: number) => object[]} */
function timeTicks(least, most, pixels) {
    const wanted = (most - least) * TICK_PIXELS / pixels;
    const step = TICK_SECONDS.find(seconds => seconds >= wanted) || 365 * DAY;
    const ticks = [];
    for (let v = Math.ceil(least / step) * step; v <= most; v += step) {
        ticks.push({v, label: duration(v)});
    }
    return ticks;
}

class TimeChart extends HTMLElement {
    constructor() {
        super();
        this.caption = h('h2');
        this.canvas = h('div', {class: 'plot', role: 'img'});
        this.watcher = new ResizeObserver(() => this.graph && this.graph.resize());
        /** @type {any} */
        this.graph = null;
        /** @type {ChartModel | null} */
        this.shown = null;
    }

    /** @param {ChartModel} model */
    set model(model) {
        this.shown = model;
        this.draw();
    }

    connectedCallback() {
        this.replaceChildren(this.caption, this.canvas);
        this.watcher.observe(this);
        this.draw();
    }

    disconnectedCallback() {
        this.watcher.disconnect();
        if (this.graph) this.graph.destroy();
        this.graph = null;
    }

    /**
     * @param {ChartModel} model
     * @param {number} row
     */
    describe(model, row = model.points.length - 1) {
        const [seconds, value] = model.points[row];
        const text = value === null ? '' : `${model.format(value)} at ${duration(seconds)}`;
        this.caption.replaceChildren(model.title, h('span', {class: 'readout'}, text));
        this.canvas.setAttribute('aria-label', `${model.title} over time: ${text}`);
    }

    /** @param {ChartModel} model */
    settings(model) {
        const style = getComputedStyle(this);
        const grid = style.getPropertyValue('--line').trim();
        const highest = Math.max(...model.points.map(([, value]) => value || 0));
        // Without the handlers for touch, a finger on a chart still scrolls the page.
        const {mousedown, willDestroyContextMyself} = Dygraph.defaultInteractionModel;
        return {
            labels: ['seconds', 'value'],
            colors: [style.getPropertyValue(model.colour).trim()],
            strokeWidth: 1.75,
            fillGraph: true,
            fillAlpha: 0.1,
            stepPlot: Boolean(model.steps),
            gridLineColor: grid,
            gridLineWidth: 1,
            axisLineColor: grid,
            axisLabelFontSize: 11,
            rightGap: 16,
            dateWindow: null,
            interactionModel: {mousedown, willDestroyContextMyself},
            zoomCallback: model.zoom,
            /** @type {(event: Event, x: number, points: unknown, row: number) => void} */
            highlightCallback: (event, x, points, row) => this.describe(model, row),
            unhighlightCallback: () => this.describe(model),
            axes: {
                x: {ticker: timeTicks, drawGrid: false},
                y: {
                    valueRange: [0, model.top || Math.max(highest * 1.1, 5.5)],
                    axisLabelFormatter: model.formatAxis,
                    axisLabelWidth: 40,
                    pixelsPerLabel: 22,
                },
            },
        };
    }

    draw() {
        const model = this.shown;
        if (!model || !this.isConnected) return;
        const settings = this.settings(model);
        if (this.graph) this.graph.updateOptions({...settings, file: model.points});
        else this.graph = new Dygraph(this.canvas, model.points, settings);
        const row = this.graph.getSelection();
        this.describe(model, row >= 0 ? row : undefined);
    }
}

customElements.define('time-chart', TimeChart);

/** @param {ChartModel} model of two points or more */
export const chart = model => h('time-chart', {class: 'card', model});
