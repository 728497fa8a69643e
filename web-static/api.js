// The HTTP API. Paths are relative, so that the dashboard also works under a proxy's prefix.

import {queryText} from './address.js';

/** Several masters may be behind one proxy. */
const SESSION_KEY = `specular-session ${new URL('.', location.href).pathname}`;
const PATIENCE_MILLISECONDS = 15000;
const PAGE_ROWS_MAX = '500';
export const UNREACHABLE = 0;
export const UNAUTHORIZED = 401;
const BAD_GATEWAY = 502;

export class ApiError extends Error {
    /**
     * @param {number} status
     * @param {string} message
     */
    constructor(status, message) {
        super(message);
        this.status = status;
    }
}

// The page holds only a session, which ends with its server. Whoever has this address next can
// read the storage, so the folder's token must not stay there from any earlier page.
localStorage.removeItem('specular-token');

export const isSignedIn = () => Boolean(localStorage.getItem(SESSION_KEY));

/**
 * @param {string} method
 * @param {string} path
 * @param {string | null} bearer
 * @param {object} [body]
 * @returns {Promise<any>}
 */
async function send(method, path, bearer, body) {
    const patience = new AbortController();
    const timer = setTimeout(() => patience.abort(), PATIENCE_MILLISECONDS);
    let reply, answer;
    try {
        reply = await fetch(`api/v1/${path}`, {
            method,
            body: JSON.stringify(body),
            headers: bearer ? {Authorization: `Bearer ${bearer}`} : {},
            signal: patience.signal,
        });
        answer = await reply.json();
    } catch (failure) {
        throw new ApiError(UNREACHABLE, 'the master does not answer');
    } finally {
        clearTimeout(timer);
    }
    if (reply.ok) return answer;
    if (reply.status === UNAUTHORIZED && bearer && bearer === localStorage.getItem(SESSION_KEY)) {
        localStorage.removeItem(SESSION_KEY);
        dispatchEvent(new Event('sessionend'));
    }
    throw new ApiError(reply.status === BAD_GATEWAY ? UNREACHABLE : reply.status, answer.error);
}

/**
 * @param {string} path
 * @param {object} [body] makes it a POST
 */
export const ask = (path, body) =>
    send(body ? 'POST' : 'GET', path, localStorage.getItem(SESSION_KEY), body);

/** @param {{code?: string, token?: string}} proof a sign-in link's code, or the folder's token */
export async function signIn({code, token}) {
    localStorage.setItem(SESSION_KEY, (await send('POST', 'session', token || null, {code})).token);
}

export function signOut() {
    const session = localStorage.getItem(SESSION_KEY);
    localStorage.removeItem(SESSION_KEY);
    // If the server has gone, so has the session.
    send('DELETE', 'session', session).catch(() => undefined);
}

/**
 * @param {Place} place
 * @param {string} part of the place's campaign
 * @param {Query} query
 */
export function read(place, part, query = {}) {
    return ask(`campaigns/${encodeURIComponent(place.campaign)}/${part}${queryText(query)}`);
}

/**
 * The rows of all pages.
 * @param {Place} place
 * @param {string} part
 * @param {string} name of the list in the answer
 * @param {Query} query
 */
export async function readAll(place, part, name, query) {
    const rows = [];
    for (let offset = 0; offset !== null;) {
        const page = await read(place, part, {...query, limit: PAGE_ROWS_MAX, offset: `${offset}`});
        rows.push(...page[name]);
        offset = page.next_offset;
    }
    return rows;
}
