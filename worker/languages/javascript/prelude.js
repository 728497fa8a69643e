/* Reflection for JavaScript, in ES5. Scripts share its built-ins and may change them, so whatever
 * it calls after start-up, it has kept beforehand. */
(function (/** @type {any} */ global) {
    'use strict';

    var box = Object;
    var create = Object.create;
    var defineProperty = Object.defineProperty;
    var descriptorOf = Object.getOwnPropertyDescriptor;
    var isExtensible = Object.isExtensible;
    var namesOf = Object.getOwnPropertyNames;
    var prototypeOf = Object.getPrototypeOf;
    var Interceptor = global.Proxy;
    /** @type {any} */
    var ROOT = Object.prototype;
    var IDENTIFIER = /^[A-Za-z_][\w$]*$/;
    var NEW = /\bnew\b/;
    var CAPITAL = /^[A-Z]/;
    /* These lead to what all scripts share, or only raise. */
    var LINKS = /^(constructor|prototype|__proto__|arguments|caller)$/;
    /* Listing the keys of a longer array is slow. */
    var ELEMENTS_MAX = 100;
    /* A proxy can be its own prototype. */
    var DEPTH_MAX = 16;
    /* A function's length is only a hint: it counts some optional arguments, and not others. */
    var NEEDED_ARGUMENTS_MAX = 3;
    var OPTIONAL_ARGUMENTS = 2;

    /** @type {any[]} The built-in classes, prototypes and namespaces. */
    var known = [];
    known.indexOf = Array.prototype.indexOf;
    /** For each: its type, the type of what inherits from it, and the owner of its members.
     * @type {{type: string, heirs: string, owner: string}[]} */
    var entries = [];
    /** @type {Record<string, any>} The well-known symbols, by how a script writes them. */
    var symbols = create(null);
    /** @type {Record<string, boolean>} */
    var builtInGlobals = create(null);
    /** @type {Record<string, boolean>} */
    var hookNames = create(null);

    /** @param {any} value */
    function isObject(value) {
        return typeof value === 'function' || (typeof value === 'object' && value !== null);
    }

    /** An own property's value, without running a getter.
     * @param {any} object @param {any} key */
    function peek(object, key) {
        var descriptor = descriptorOf(object, key);
        return descriptor && descriptor.value;
    }

    /** The name of a built-in prototype that no global leads to, such as an iterator's.
     * @param {any} object @returns {string} */
    function tagOf(object) {
        var key = symbols['[Symbol.toStringTag]'];
        var tag = key && descriptorOf(object, key);
        var isBuiltIn = tag && tag.configurable && !tag.writable && typeof tag.value === 'string';
        return isBuiltIn ? tag.value : '';
    }

    /** @param {any} object @param {string} type @param {string} heirs @param {string} owner */
    function add(object, type, heirs, owner) {
        if (!isObject(object) || known.indexOf(object) >= 0) return false;
        known.push(object);
        entries.push({ type: type, heirs: heirs, owner: owner });
        return true;
    }

    /** @param {any} value @param {string} name */
    function addClass(value, name) {
        var type = 'Class#' + name;
        if (!add(value, type, type, type)) return;
        add(value.prototype, 'Object', name, name);
        var parent = prototypeOf(value);
        if (typeof parent === 'function' && parent.name) addClass(parent, parent.name);
    }

    /** @param {any} holder @param {string} prefix */
    function discover(holder, prefix) {
        var names = namesOf(holder).filter(function (name) {
            return IDENTIFIER.test(name);
        });
        names.forEach(function (name) {
            if (CAPITAL.test(name) && typeof holder[name] === 'function') {
                addClass(holder[name], prefix + name);
            }
        });
        names.forEach(function (name) {
            var value = holder[name];
            if (typeof value !== 'object' || value === null || value === global) return;
            var parent = prototypeOf(value);
            var type = 'Module#' + name;
            if (parent !== null && parent !== ROOT && namesOf(parent).length > 0) {
                add(parent, 'Object', prefix + name, prefix + name);
            } else if (!prefix && add(value, type, 'Object', type)) {
                discover(value, name + '.');
            }
        });
    }

    /** @param {any} value @returns {string} */
    function typeOf(value) {
        if (typeof value === 'number') return (value | 0) === value ? 'integer' : 'number';
        if (!isObject(value)) return value === null ? 'null' : typeof value;
        for (var depth = 0; value !== null && depth < DEPTH_MAX; depth++) {
            var index = known.indexOf(value);
            if (index >= 0) return depth === 0 ? entries[index].type : entries[index].heirs;
            var tag = depth > 0 && tagOf(value);
            if (tag) return tag;
            value = prototypeOf(value);
        }
        return 'Dictionary';
    }

    function types() {
        var answer = '';
        for (var i = 0; i < arguments.length; i++) {
            try {
                answer += typeOf(arguments[i]) + '\n';
            } catch (error) {
                answer += 'Revoked\n';
            }
        }
        return answer;
    }

    /** @param {string} kind @param {string} owner @param {string} name @param {any} [callable] */
    function line(kind, owner, name, callable) {
        var length = callable && callable.length;
        var least = length > NEEDED_ARGUMENTS_MAX ? 1 : length && length - 1;
        var arity = callable ? '\t' + least + '\t' + (length + OPTIONAL_ARGUMENTS) : '';
        return kind + '\t' + owner + '\t' + name + arity + '\n';
    }

    /** @param {string} owner @param {string} callee @param {number} count */
    function callLine(owner, callee, count) {
        var holes = '';
        for (var i = 1; i <= count; i++) holes += (i > 1 ? ', {' : '{') + i + '}';
        return line('expression', owner, callee + '(' + holes + ')');
    }

    function globals() {
        var lines = '';
        for (var name in builtInGlobals) {
            var value = global[name];
            var isPlain = typeof value === 'function' && known.indexOf(value) < 0;
            if (!IDENTIFIER.test(name) || /^specular/i.test(name)) continue;
            lines += isPlain ? line('function', '', name, value) : line('global', '', name);
        }
        return lines;
    }

    /** To assign to a built-in object's data would only spoil it, so that is not offered.
     * @param {any} holder @param {string} owner @param {string} name */
    function memberLines(holder, owner, name) {
        var member = descriptorOf(holder, name) || { writable: true };
        if (!IDENTIFIER.test(name) || LINKS.test(name)) return '';
        if (typeof member.value === 'function' && known.indexOf(member.value) < 0) {
            return line('method', owner, name, member.value);
        }
        var isSettable = member.set || (member.writable && known.indexOf(holder) < 0);
        return line('property', owner, name) + (isSettable ? line('setter', owner, name) : '');
    }

    /** @param {any} holder @param {string} owner @param {Record<string, boolean>} seen */
    function holderLines(holder, owner, seen) {
        var lines = '';
        var names = namesOf(holder);
        for (var i = 0; i < names.length; i++) {
            if (!seen[names[i]]) lines += memberLines(holder, owner, names[i]);
            seen[names[i]] = true;
        }
        for (var written in symbols) {
            var method = !seen[written] && peek(holder, symbols[written]);
            if (typeof method !== 'function') continue;
            seen[written] = true;
            lines += callLine(owner, '{0}' + written, method.length);
        }
        return lines;
    }

    /** @param {any} value */
    function needsNew(value) {
        try {
            value();
            return false;
        } catch (error) {
            return NEW.test('' + error);
        }
    }

    /** Where a prototype has a length of its own, its methods are meant for any receiver.
     * @param {any} value @param {string} owner */
    function classLines(value, owner) {
        var lines = line('constructor', owner, 'new', value);
        if (!needsNew(value)) lines += line('call', owner, '()', value);
        var prototype = value.prototype;
        if (typeof prototype !== 'object' || peek(prototype, 'length') !== 0) return lines;
        var names = namesOf(prototype);
        for (var i = 0; i < names.length; i++) {
            var method = peek(prototype, names[i]);
            if (typeof method !== 'function' || method === value) continue;
            lines += callLine(owner, '{0}.prototype.' + names[i] + '.call', method.length + 1);
        }
        return lines;
    }

    /** What native code puts on each instance, unlike what a script does, is not enumerable.
     * @param {any} object @param {string} owner @param {Record<string, boolean>} seen */
    function instanceLines(object, owner, seen) {
        var lines = '';
        var names = object.length > ELEMENTS_MAX ? ['length'] : namesOf(object);
        for (var i = 0; i < names.length; i++) {
            var member = descriptorOf(object, names[i]);
            if (member && member.enumerable) continue;
            lines += memberLines(object, owner, names[i]);
            seen[names[i]] = true;
        }
        return lines;
    }

    /** @param {any} value */
    function describe(value) {
        var type = typeOf(value);
        if (value === null || value === undefined || value === global) return '';
        var holder = type === 'Object' ? ROOT : box(value);
        var seen = create(null);
        var lines = '';
        if (typeof holder !== 'function' && holder === value && known.indexOf(holder) < 0) {
            lines = type === 'Dictionary' ? '' : instanceLines(holder, type, seen);
        }
        for (var depth = 0; holder !== null && depth < DEPTH_MAX; depth++) {
            var entry = entries[known.indexOf(holder)];
            var owner = entry ? entry.owner : depth > 0 && tagOf(holder);
            if (typeof value === 'function' && owner === type) {
                var isClass = entry && entry.type === type;
                lines += isClass ? classLines(holder, type) : line('call', type, '()');
                seen.name = seen.length = isClass;
            }
            if (owner) lines += holderLines(holder, owner, seen);
            holder = prototypeOf(holder);
        }
        return lines;
    }

    /** A shallow look: the first own properties, and what getters and valueOf() say.
     * @param {any} value */
    function state(value) {
        if (!isObject(value)) return '';
        var names = value.length > ELEMENTS_MAX ? [0, 1, 'length'] : namesOf(value);
        var inherited = namesOf(prototypeOf(value) || ROOT);
        var text = typeOf(value) + ' ' + isExtensible(value);
        for (var i = 0; i < names.length + inherited.length; i++) {
            var name = i < names.length ? names[i] : inherited[i - names.length];
            try {
                var member = name === 'valueOf' ? value.valueOf() : value[name];
                if (!isObject(member)) text += ' ' + name + ' ' + member;
                else if (i < names.length) text += ' ' + name + ' ' + typeOf(member);
            } catch (error) {
                text += ' raised';
            }
        }
        return text;
    }

    /** Native code wants a method under a key if some built-in has one there.
     * @param {any} key */
    function noteHook(key) {
        var written = typeof key === 'string' && IDENTIFIER.test(key) && !LINKS.test(key) && key;
        for (var name in symbols) if (symbols[name] === key) written = name;
        if (!written) return;
        var isMethod = false;
        for (var i = 0; i < known.length && !isMethod; i++) {
            isMethod = known[i] !== global && typeof peek(known[i], key) === 'function';
        }
        hookNames[isMethod ? written : 'get ' + written] = true;
    }

    /** ES5 cannot watch every key, so this watches those that built-ins and descriptors have. */
    function makeWatcher() {
        var watcher = {};
        known.concat(descriptorOf(ROOT, 'valueOf')).forEach(function (holder) {
            namesOf(holder).forEach(function (name) {
                var isData = typeof peek(holder, name) !== 'function';
                if (holder === global || !(isData || holder === ROOT)) return;
                if (!IDENTIFIER.test(name) || LINKS.test(name) || CAPITAL.test(name)) return;
                defineProperty(watcher, name, {
                    configurable: true,
                    get: function () {
                        hookNames[name] = true;
                        return ROOT[name];
                    },
                });
            });
        });
        return watcher;
    }

    function probe() {
        if (watcher) return create(watcher);
        return new Interceptor({}, {
            get: function (/** @type {any} */ target, /** @type {any} */ key) {
                noteHook(key);
                return target[key];
            },
        });
    }

    function hooks() {
        var lines = '';
        for (var name in hookNames) lines += name + '\n';
        hookNames = create(null);
        return lines;
    }

    /** For an interpreter that stays warm: drops the variables of the last script. */
    function forget() {
        var names = namesOf(global);
        for (var i = 0; i < names.length; i++) {
            if (!builtInGlobals[names[i]]) global[names[i]] = undefined;
        }
        hookNames = create(null);
    }

    function hasClasses() {
        try {
            return Boolean(new Function('return class {};'));
        } catch (error) {
            return false;
        }
    }

    namesOf(global).concat('Specular', 'specularRun').forEach(function (name) {
        builtInGlobals[name] = true;
    });
    namesOf(global.Symbol || {}).forEach(function (name) {
        var value = global.Symbol[name];
        if (typeof value === 'symbol') symbols['[Symbol.' + name + ']'] = value;
    });
    add(global, 'Global', 'Object', '');
    discover(global, '');
    var watcher = hasClasses() ? undefined : makeWatcher();

    defineProperty(global, 'Specular', {
        value: Object.freeze({
            globals: globals,
            types: types,
            describe: describe,
            state: state,
            probe: probe,
            hooks: hooks,
            forget: forget,
        }),
    });
})(this);
