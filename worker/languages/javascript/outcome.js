/* Records values in a form that every engine prints alike. It is ES5, and calls no getter. */
(function (/** @type {any} */ global) {
    'use strict';
    var ITEMS_MAX = 64;
    var DEPTH_MAX = 3;
    var LETTERS_MAX = 200;
    var prototypeOf = Object.getPrototypeOf;
    var propertyOf = Object.getOwnPropertyDescriptor;
    var keysOf = Object.keys;
    var isArray = Array.isArray;
    var objects = Object.prototype;
    var arrays = Array.prototype;
    var toText = String;
    var sourceOf = Function.prototype.toString;
    var lines = '';
    var turns = 0;

    /** @param {string} string */
    function quote(string) {
        var text = '';
        for (var i = 0; i < string.length && i < LETTERS_MAX; i++) {
            var code = string.charCodeAt(i);
            var isPlain = code >= 32 && code < 127 && code !== 34 && code !== 63 && code !== 92;
            text += isPlain ? string[i] : '\\u' + (0x10000 + code).toString(16).slice(1);
        }
        return '"' + text + '"' + (string.length > LETTERS_MAX ? '...' + string.length : '');
    }

    /** @param {number} value */
    function numberText(value) {
        if (value === 0) return 1 / value < 0 ? '-0' : '0';
        var isWhole = value % 1 === 0 && value < 9007199254740992 && value > -9007199254740992;
        return isWhole || value - value !== 0 ? toText(value) : value.toExponential(16);
    }

    /** @param {any} holder @param {string|number} key @param {number} depth @returns {string} */
    function fieldText(holder, key, depth) {
        var property = propertyOf(holder, key);
        /* Not every engine describes the elements of a dense array. */
        if (!property) return key in holder ? textOf(holder[key], depth + 1) : '';
        return property.get || property.set ? '?' : textOf(property.value, depth + 1);
    }

    /** @param {any} value @param {number} depth @returns {string} */
    function textOf(value, depth) {
        var type = typeof value;
        var text = '';
        var i;
        if (type === 'string') return quote(value);
        if (type === 'number') return numberText(value);
        if (type === 'bigint') return toText(value) + 'n';
        if (value === null || type === 'undefined' || type === 'boolean') return toText(value);
        if (type !== 'object' || depth === DEPTH_MAX || value === global) return '?';
        if (isArray(value) && prototypeOf(value) === arrays) {
            for (i = 0; i < value.length && i < ITEMS_MAX; i++)
                text += (i > 0 ? ', ' : '') + fieldText(value, i, depth);
            return '[' + text + (value.length > ITEMS_MAX ? ', ...' + value.length : '') + ']';
        }
        if (prototypeOf(value) !== objects || className(value) !== 'Object') return '?';
        var keys = keysOf(value).sort();
        if (keys.length > ITEMS_MAX) return '?';
        for (i = 0; i < keys.length; i++)
            text += (i > 0 ? ', ' : '') + quote(keys[i]) + ': ' + fieldText(value, keys[i], depth);
        return '{' + text + '}';
    }

    /** @param {any} value */
    function className(value) {
        return objects.toString.call(value).slice(8, -1).split(' ').join('');
    }

    /** @param {any} value */
    function show(value) {
        try {
            var isClosure =
                typeof value === 'function' && sourceOf.call(value).indexOf('[native') < 0;
            var isObject = typeof value === 'object' || typeof value === 'function';
            var kind = isClosure ? 'closure' : isObject ? className(value) : typeof value;
            return kind + ' ' + textOf(value, 0);
        } catch (error) {
            return 'Object ?';
        }
    }

    /** @param {number} number */
    function note(number) {
        turns = number < 0 ? -number : number === 0 ? turns - 1 : turns;
        if (turns > 0) return;
        lines += number + '\n';
        for (var i = 1; i < arguments.length; i++) lines += show(arguments[i]) + '\n';
    }

    function trace() {
        var text = lines;
        lines = '';
        turns = 0;
        return text;
    }

    Object.defineProperty(global, 'SpecularOutcome', {
        value: Object.freeze({ show: show, note: note, trace: trace }),
    });
})(this);
