// Where the page stands once the address has changed. The browser cannot tell, since it would
// scroll before the view has loaded.

import {currentPlace} from './address.js';

/**
 * By entry of the history: how far down it was left, and by which row's link.
 * @type {Map<number, {top: number, href: string | null}>}
 */
const spots = new Map();
let entry = currentEntry();
let {query} = currentPlace();
/** @type {(() => void) | null} */
let pending = null;

function currentEntry() {
    if (!history.state) history.replaceState(Math.random(), '');
    return history.state;
}

const rowLinks = () =>
    /** @type {HTMLElement[]} */ (Array.from(document.querySelectorAll('main td a')));

function showFirstRow() {
    scrollTo(0, 0);
    const row = document.querySelector('main tbody tr');
    if (row && row.getBoundingClientRect().bottom > innerHeight) {
        row.scrollIntoView({block: 'center'});
    }
}

/** @param {{top: number, href: string | null}} spot */
function returnTo({top, href}) {
    scrollTo(0, top);
    const link = rowLinks().find(link => link.getAttribute('href') === href);
    if (link) link.focus();
}

/** For when the address has changed, and the page has not yet. */
export function noteMove() {
    const focused = rowLinks().find(link => link === document.activeElement);
    const href = focused ? focused.getAttribute('href') : null;
    if (!pending) spots.set(entry, {top: scrollY, href});
    const before = query;
    entry = currentEntry();
    ({query} = currentPlace());
    const spot = spots.get(entry);
    const hasOtherRows = query.offset !== before.offset || query.name && query.name !== before.name;
    pending = spot ? () => returnTo(spot) : hasOtherRows ? showFirstRow : () => undefined;
}

/** For when the view is showing. */
export function finishMove() {
    if (pending) pending();
    pending = null;
}

history.scrollRestoration = 'manual';
// A link to the row that is chosen already changes no address.
addEventListener('click', ({target}) => {
    const link = target instanceof Element && target.closest('a');
    if (link && link.href === location.href && query.name) showFirstRow();
});
