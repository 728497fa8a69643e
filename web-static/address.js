// The address says all that a view shows, so any view can be linked to, reloaded and gone back to.

/** @param {string} text */
function decode(text) {
    try {
        return decodeURIComponent(text);
    } catch (malformed) {
        return text;
    }
}

/** @returns {Place} */
export function currentPlace() {
    const [path, search] = location.hash.replace(/^#\/?/, '').split('?');
    const [campaign, view, subject] = path.split('/').map(decode);
    const query = Object.fromEntries(new URLSearchParams(search));
    return {campaign, view: view || 'overview', subject: subject || '', query};
}

/** @param {Query} query without its empty values, it is "" or starts with "?" */
export function queryText(query) {
    const text = new URLSearchParams(Object.entries(query).filter(([, value]) => value)).toString();
    return text && `?${text}`;
}

/**
 * The address of a view of the same campaign.
 * @param {Place} place
 * @param {string} view
 * @param {Query} query
 */
export function link(place, view, subject = '', query = {}) {
    const path = [place.campaign, view, subject].filter(Boolean).map(encodeURIComponent);
    return `#/${path.join('/')}${queryText(query)}`;
}

/**
 * The address of the same view with another query, from its first page unless that says otherwise.
 * @param {Place} place
 * @param {Query} changes
 */
export function amended(place, changes) {
    return link(place, place.view, place.subject, {...place.query, offset: '', ...changes});
}

/** Has the page read everything again. */
export function refresh() {
    dispatchEvent(new Event('refresh'));
}
