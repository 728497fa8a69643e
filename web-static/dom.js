// Making elements, and bringing those on the page up to date. Text only ever becomes a text node,
// so nothing that an interpreter or a worker wrote can be markup.

/** @type {WeakMap<Node, Record<string, unknown>>} */
const properties = new WeakMap();

/**
 * @param {Child} child
 * @returns {Node[]}
 */
function nodesOf(child) {
    if (Array.isArray(child)) return child.flatMap(nodesOf);
    if (!child) return [];
    return [typeof child === 'string' ? document.createTextNode(child) : child];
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

/**
 * What the user has typed or chosen stays, unless the page itself changes the value.
 * @param {Element} old
 * @param {Element} fresh
 */
function copyAttributes(old, fresh) {
    const value = fresh.getAttribute('value');
    if (old instanceof HTMLInputElement && old !== document.activeElement &&
        value !== old.getAttribute('value')) old.value = value || '';
    for (const name of old.getAttributeNames()) {
        if (!fresh.hasAttribute(name) && name !== 'style') old.removeAttribute(name);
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

/**
 * Changes only what differs, so that focus, selected text and scrolling outlast a refresh.
 * @param {Element} parent
 * @param {Child} contents
 */
export function update(parent, contents) {
    const nodes = nodesOf(contents);
    nodes.forEach((fresh, index) => {
        const old = parent.childNodes[index];
        if (!old) parent.append(fresh);
        else if (old.nodeName === fresh.nodeName) patch(old, fresh);
        else old.replaceWith(fresh);
    });
    while (parent.childNodes.length > nodes.length) parent.childNodes[nodes.length].remove();
}

/** @param {string} id of an element of index.html */
export function byId(id) {
    return /** @type {HTMLElement} */ (document.getElementById(id));
}
