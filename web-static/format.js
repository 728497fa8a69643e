// Numbers as people read them.

const WHOLE = new Intl.NumberFormat('en', {maximumFractionDigits: 0});
const SHORT = new Intl.NumberFormat('en', {notation: 'compact', maximumSignificantDigits: 3});
/** @type {[string, number][]} */
const UNITS = [['d', 86400], ['h', 3600], ['m', 60], ['s', 1]];

/** @param {number} value */
export const count = value => WHOLE.format(value);

/** @param {number} value */
export const short = value => SHORT.format(value);

/** @param {number} share from 0 to 1 */
export const percent = share => `${(100 * share).toFixed(1)}%`;

/**
 * @param {number} part
 * @param {number} whole
 */
export const shareOf = (part, whole) => whole > 0 ? part / whole : 0;

/**
 * @param {number} value
 * @param {string} one
 * @param {string} many
 */
export function amount(value, one, many = `${one}s`) {
    return `${value < 1e7 ? count(value) : short(value)} ${value === 1 ? one : many}`;
}

/** @param {number} seconds in its two largest units: "45s", "1m 5s", "90d" */
export function duration(seconds) {
    const index = UNITS.findIndex(([, size]) => seconds >= size);
    if (index < 0) return '0s';
    const [name, size] = UNITS[index];
    const [nextName, nextSize] = UNITS[index + 1] || ['', Infinity];
    const rest = Math.floor(seconds % size / nextSize);
    return `${Math.floor(seconds / size)}${name}${rest > 0 ? ` ${rest}${nextName}` : ''}`;
}

/** @param {string} word as a shell reads it back */
export const shellWord = word =>
    /^[\w+./:@,-]+$/.test(word) ? word : `'${word.replace(/'/g, "'\\''")}'`;

/** @param {string} hash */
export const shortCommit = hash => hash.slice(0, 12);
