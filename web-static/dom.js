// Making elements, and bringing those on the page up to date. Text only ever becomes a text node,
// so nothing that an interpreter or a worker wrote can be markup, or turn around what follows it.

/** @type {WeakMap<Node, Record<string, unknown>>} */
const properties = new WeakMap();

/**
 * @param {Child} child
 * @returns {Node[]}
 */
function nodesOf(child) {
    if (Array.isArray(child)) return child.flatMap(nodesOf);
    if (!child) return [];
    if (typeof child !== 'string') return [child];
    return [document.createTextNode(child.replace(/\p{Bidi_Control}/gu, '?'))];
}

/**
 * A string or true becomes an attribute; a function or an object becomes a property.
 * @param {string} tag
 * @param {Record<string, unknown>} settings
 * @param {Child[]} children
 * @returns {HTMLElement}
 */
export function h(tag, settings = {}, ...children) {
    const element = document.createElement(tag);
    /** @type {Record<string, unknown>} */
    const own = {};
    for (const [name, value] of Object.entries(settings)) {
        if (typeof value === 'string') element.setAttribute(name, value);
        else if (value === true) element.setAttribute(name, '');
        else if (value) own[name] = value;
    }
    properties.set(element, own);
    element.append(...nodesOf(children));
    return Object.assign(element, own);
}

/** @param {HTMLInputElement} field */
export const isEdited = field => field.value !== field.defaultValue;

/**
 * The page has acted on this text of a field, and may replace it from now on.
 * @param {HTMLInputElement} field
 * @param {string} text
 */
export function acceptEdit(field, text) {
    if (field.value === text) field.defaultValue = text;
}

/**
 * What the user has typed or chosen stays, unless the page itself changes the value. What they are
 * still typing stays even then.
 * @param {Element} old
 * @param {Element} fresh
 */
function copyAttributes(old, fresh) {
    const value = fresh.getAttribute('value');
    if (old instanceof HTMLInputElement && value !== old.getAttribute('value') &&
        !(old === document.activeElement && isEdited(old))) old.value = value || '';
    for (const name of old.getAttributeNames()) {
        if (!fresh.hasAttribute(name) && name !== 'style' && name !== 'open')
            old.removeAttribute(name);
    }
    for (const {name, value} of Array.from(fresh.attributes)) {
        if (old.getAttribute(name) === value) continue;
        old.setAttribute(name, value);
        if (name === 'selected' || name === 'checked') Object.assign(old, {[name]: true});
    }
    if (old instanceof HTMLInputElement) old.checked = fresh.hasAttribute('checked');
}

/**
 * @param {Node} old
 * @param {Node} fresh
 */
function patch(old, fresh) {
    if (!(old instanceof Element && fresh instanceof Element)) {
        if (old.nodeValue !== fresh.nodeValue) old.nodeValue = fresh.nodeValue;
        return;
    }
    copyAttributes(old, fresh);
    const own = properties.get(fresh) || {};
    for (const name of Object.keys(properties.get(old) || {})) {
        if (!(name in own)) Object.assign(old, {[name]: null});
    }
    properties.set(old, own);
    Object.assign(old, own);
    // A custom element draws its own contents.
    if (!old.localName.includes('-')) update(old, Array.from(fresh.childNodes));
}

/** @param {Node} node */
const keyOf = node => node instanceof HTMLElement ? node.dataset.key : undefined;

/**
 * The node from `first` on that stands for the same thing as a fresh one, if any.
 * @param {Node | null} first
 * @param {Node} fresh
 */
function counterpart(first, fresh) {
    const key = keyOf(fresh);
    let old = first;
    while (key && old && keyOf(old) !== key) old = old.nextSibling;
    return old && old.nodeName === fresh.nodeName && keyOf(old) === key ? old : null;
}

/**
 * Changes only what differs, so that focus, selected text and scrolling outlast a refresh. An
 * element with a `data-key` is never made into another: it moves, or goes.
 * @param {Element} parent
 * @param {Child} contents
 */
export function update(parent, contents) {
    const nodes = nodesOf(contents), focused = document.activeElement;
    nodes.forEach((fresh, index) => {
        const here = parent.childNodes[index] || null, old = counterpart(here, fresh);
        if (old) patch(old, fresh);
        if (!old && here && !keyOf(here)) here.replaceWith(fresh);
        else if (!old || old !== here) parent.insertBefore(old || fresh, here);
    });
    while (parent.childNodes.length > nodes.length) parent.childNodes[nodes.length].remove();
    // Moving an element takes the focus from it.
    if (focused instanceof HTMLElement && focused !== document.activeElement) {
        focused.focus({preventScroll: true});
    }
}

/** @param {string} id of an element of index.html */
export function byId(id) {
    return /** @type {HTMLElement} */ (document.getElementById(id));
}
