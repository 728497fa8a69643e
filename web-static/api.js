// The HTTP API. Paths are relative, so that the dashboard also works under a proxy's prefix.

import {queryText} from './address.js';

const TOKEN_KEY = 'specular-token';
const PATIENCE_MILLISECONDS = 15000;
const PAGE_ROWS_MAX = '500';
export const UNREACHABLE = 0;
export const UNAUTHORIZED = 401;

export class Refusal extends Error {
    /**
     * @param {number} status
     * @param {string} message
     */
    constructor(status, message) {
        super(message);
        this.status = status;
    }
}

export const hasToken = () => Boolean(localStorage.getItem(TOKEN_KEY));
export const signOut = () => localStorage.removeItem(TOKEN_KEY);
/** @param {string} token */
export const keepToken = token => localStorage.setItem(TOKEN_KEY, token);

/**
 * @param {string} path
 * @param {object} [body] makes it a POST
 * @returns {Promise<any>}
 */
export async function ask(path, body) {
    const token = localStorage.getItem(TOKEN_KEY);
    const patience = new AbortController();
    const timer = setTimeout(() => patience.abort(), PATIENCE_MILLISECONDS);
    let reply, answer;
    try {
        reply = await fetch(`api/v1/${path}`, {
            method: body ? 'POST' : 'GET',
            body: JSON.stringify(body),
            headers: token ? {Authorization: `Bearer ${token}`} : {},
            signal: patience.signal,
        });
        answer = await reply.json();
    } catch (failure) {
        throw new Refusal(UNREACHABLE, 'the master does not answer');
    } finally {
        clearTimeout(timer);
    }
    if (!reply.ok) throw new Refusal(reply.status, answer.error);
    return answer;
}

/** @param {string} code from a sign-in link */
export async function signIn(code) {
    keepToken((await ask('session', {code})).token);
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
