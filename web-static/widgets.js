// What several views are made of.

import {amended} from './address.js';
import {acceptEdit, byId, h} from './dom.js';
import {percent} from './format.js';

const TYPING_MILLISECONDS = 200;
const TOAST_MILLISECONDS = 5000;
let typingTimer = 0;
let toastTimer = 0;
/** The address that the last search led to. */
let searched = '';

/** @param {string} message */
export function toast(message) {
    byId('toast').textContent = message;
    clearTimeout(toastTimer);
    toastTimer = setTimeout(() => byId('toast').replaceChildren(), TOAST_MILLISECONDS);
}

/**
 * @param {string} title
 * @param {Child[]} beside
 */
export function heading(title, ...beside) {
    return h('div', {class: 'heading'}, h('h1', {}, title), beside);
}

/**
 * @param {Child} title
 * @param {Child[]} contents
 */
export function card(title, ...contents) {
    return h('section', {class: 'card'}, title && h('h2', {}, title), contents);
}

/**
 * @param {string} title
 * @param {Child[]} advice
 */
export function empty(title, ...advice) {
    return h('div', {class: 'empty'}, h('strong', {}, title), h('p', {}, advice));
}

/**
 * @param {string} text
 * @param {string} tone "good", "warn", "bad", "info" or ""
 */
export const badge = (text, tone = '') => h('span', {class: `badge ${tone}`}, text);

/** @param {Child[]} text */
export const code = (...text) => h('code', {}, text);

/** @param {Child[]} text */
export const muted = (...text) => h('span', {class: 'muted'}, text);

/** @param {string} text */
export const listing = text => h('pre', {tabindex: '0'}, text);

/** @param {number} share from 0 to 1 */
export function meter(share) {
    const bar = h('progress', {'value': `${share}`, 'aria-hidden': 'true'});
    return h('span', {class: 'meter'}, bar, h('span', {}, percent(share)));
}

/** @param {[string, Child][]} pairs those without a value are left out */
export function facts(pairs) {
    return h('dl', {class: 'facts'}, pairs.map(([name, value]) =>
        value && h('div', {}, h('dt', {}, name), h('dd', {}, value))));
}

/** @param {string} text */
async function copy(text) {
    if (navigator.clipboard) return navigator.clipboard.writeText(text);
    // Browsers offer the clipboard only to loopback and to TLS.
    const scratch = /** @type {HTMLTextAreaElement} */ (h('textarea', {class: 'unseen'}));
    scratch.value = text;
    document.body.append(scratch);
    scratch.select();
    const copied = document.execCommand('copy');
    scratch.remove();
    if (!copied) throw new Error('no clipboard');
}

/**
 * @param {string} what
 * @param {string} text
 */
export function copyButton(what, text, style = '') {
    const onclick = () => copy(text).then(
        () => toast(`Copied the ${what}.`), () => toast('The browser refused to copy.'));
    return h('button', {type: 'button', class: style, onclick}, `Copy ${what}`);
}

/**
 * However long the typing goes on, a search is one step of the history.
 * @param {Place} place
 * @param {HTMLInputElement} box
 */
function search(place, box) {
    const goesOn = location.hash === searched;
    acceptEdit(box, box.value);
    searched = amended(place, {q: box.value, before: '', name: ''});
    if (goesOn) location.replace(searched);
    else location.assign(searched);
}

/**
 * @param {Place} place
 * @param {string} label
 */
export function searchBox(place, label) {
    /** @param {{target: HTMLInputElement}} event */
    const oninput = ({target}) => {
        clearTimeout(typingTimer);
        typingTimer =
            setTimeout(() => target.isConnected && search(place, target), TYPING_MILLISECONDS);
    };
    return h('input', {
        'type': 'search', 'placeholder': label, 'aria-label': label, 'spellcheck': 'false',
        'value': place.query.q || '', oninput,
    });
}

/**
 * @param {string[][]} choices each a value and perhaps its label
 * @param {string} chosen
 */
export function options(choices, chosen) {
    return choices.map(([value, label]) =>
        h('option', {value, selected: value === chosen}, label || value));
}

/**
 * Chooses the value of one parameter of the address.
 * @param {Place} place
 * @param {string} name
 * @param {string[][]} choices
 */
export function chooser(place, name, choices) {
    /** @param {{target: HTMLSelectElement}} event */
    const onchange = ({target}) => location.assign(amended(place, {[name]: target.value}));
    return h('select', {name, 'aria-label': name, onchange},
        options(choices, place.query[name] || ''));
}

/** @param {[string, string, boolean][]} choices each a label, an address, and if it is chosen */
export function segments(choices) {
    return h('div', {class: 'segments'}, choices.map(([label, href, chosen]) =>
        h('a', {href, 'aria-current': chosen && 'true'}, label)));
}

/** @param {Child[]} controls */
export const toolbar = (...controls) => h('div', {class: 'toolbar'}, controls);

/** @type {(tone: string, title: string, ...advice: Child[]) => Node} */
export const notice = (tone, title, ...advice) =>
    h('p', {class: `notice ${tone}`}, h('strong', {}, title), ' ', advice);
