/* Serves Specular's requests in a shell without a driver. It is ES5, and finds out how this shell
 * reads and prints. Scripts may change the built-ins, so it keeps those that it calls. */
/* global require */
(function (/** @type {any} */ global, /** @type {any} */ requireModule) {
    'use strict';

    /** How a shell is used. `read` gives a request's line, and nothing at the end of the input.
     * @typedef {{greeting: string, read: () => string, print: (text: string) => void,
     *     evaluate: (source: string) => any, runJobs?: () => void}} Shell */

    var Parser = Function;
    var decode = decodeURIComponent;
    var toText = String;
    var character = String.fromCharCode;
    var now = Date.now;
    var slice = Function.prototype.call.bind(String.prototype.slice);
    var START = '<specular' + ':';
    var END = START + 'end>';
    /* An engine that ignores sourceURL has a name of its own for evaluated code. */
    var NAMING = '\n//# sourceURL=script';
    var OUTERMOST_FRAME = /[^]*[ (@<[](?:script|input>?|eval[>)]|string\]):(\d+)/;
    var FIRST_LINE = /.*/;
    var SYNTAX_ERROR = /^SyntaxError/;
    OUTERMOST_FRAME.exec = FIRST_LINE.exec = SYNTAX_ERROR.exec = RegExp.prototype.exec;
    /* MuJS reads a longer line in parts. */
    var PART_SIZE = 499;
    /* Where only the shell runs jobs, the loop waits for this many rounds after a script. */
    var JOB_ROUNDS = 8;
    /* Enough for a JIT to be done with the loop. The shells that have one can also run jobs. */
    var WARMING_ROUNDS = 300;

    /** Scripts run in a context that has only the engine's own globals.
     * @returns {Shell} */
    function nodeShell() {
        var fs = requireModule('fs');
        var vm = requireModule('vm');
        var chunk = requireModule('buffer').Buffer.alloc(64 * 1024);
        var context = vm.createContext(Object.create(null), { microtaskMode: 'afterEvaluate' });
        var nothing = new vm.Script('');
        requireModule('process').on('unhandledRejection', function () {});
        return {
            greeting: 'lines',
            read: function () {
                for (var line = '', size = 1; size > 0 && line[line.length - 1] !== '\n';) {
                    size = fs.readSync(0, chunk, 0, chunk.length, null);
                    line += chunk.latin1Slice(0, size);
                }
                return slice(line, 0, -1);
            },
            print: function (text) {
                fs.writeSync(1, text + '\n');
            },
            evaluate: vm.runInContext('eval', context),
            runJobs: function () {
                nothing.runInContext(context);
            },
        };
    }

    /** A shell that cannot read still tells the time, and gets six bytes with each answer. Only the
     * last six do not end in a printable one. The line grows in parts, as a step copies it. */
    function readClock() {
        var HALF = 0x1000000;
        var line = '';
        var part = '';
        for (var bytes = now(); bytes >= 0x200000 * HALF; bytes = now()) {
            var low = bytes % HALF;
            var high = (bytes - low) / HALF;
            part += character(
                low & 255, (low >> 8) & 255, low >> 16, high & 255, (high >> 8) & 255, high >> 16);
            if (part.length < PART_SIZE) continue;
            line += part;
            part = '';
        }
        for (; bytes > 10; bytes = (bytes - bytes % 256) / 256) part += character(bytes % 256);
        return line + part;
    }

    /** @returns {Shell} */
    function plainShell() {
        var readline = global.readline;
        var compile = global.repr && global.compile;
        return {
            greeting: readline ? 'lines' : 'clock',
            read: !readline ? readClock : function () {
                var part = readline() || '';
                for (var line = part; compile && part.length === PART_SIZE; line += part) {
                    part = readline() || '';
                }
                return line;
            },
            print: global.print || global.console.log,
            evaluate: !compile ? global.eval : function (source) {
                return compile(source)();
            },
            runJobs: global.drainMicrotasks || global.drainJobQueue,
        };
    }

    /** @param {any} std @returns {Shell} */
    function quickShell(std) {
        var shell = plainShell();
        var print = shell.print;
        var flush = std.out.flush.bind(std.out);
        shell.greeting = 'lines';
        shell.read = std.in.getline.bind(std.in);
        shell.print = function (text) {
            print(text);
            flush();
        };
        return shell;
    }

    /** @param {string} source */
    function parses(source) {
        try {
            return Parser(source) !== undefined;
        } catch (error) {
            return false;
        }
    }

    /** @param {any} error @param {string} source */
    function failure(error, source) {
        var text = 'Error';
        try {
            text = (FIRST_LINE.exec(toText(error)) || '')[0];
            if (SYNTAX_ERROR.exec(text) && !parses(source)) return '0>cannot parse: ' + text;
            var frame = OUTERMOST_FRAME.exec(error.stack || error.stackTrace);
            return (frame ? frame[1] : error.line | 0) + '>' + text;
        } catch (another) {
            return '0>' + text;
        }
    }

    /** What an engine compiles only at its first use, it would compile again after each restore.
     * @param {Shell} shell */
    function warmUp(shell) {
        /* From a snapshot that was close to a collection, every script would begin with one. */
        shell.evaluate('if (typeof gc === "function") gc()');
        for (var round = 0; round < (shell.runJobs ? WARMING_ROUNDS : 1); round++) {
            handle(shell, 'rnull.a%0A' + round);
            handle(shell, 'qthis.Specular && Specular.types(' + round + ', [], {}, "")');
            handle(shell, 'f');
        }
    }

    /** Returns the reply to a request, without its marks.
     * @param {Shell} shell @param {string} line */
    function handle(shell, line) {
        var evaluate = shell.evaluate;
        var kind = line[0];
        var source = '';
        try {
            source = kind === 'f' ? 'if (this.Specular) Specular.forget()' : decode(slice(line, 1));
            if (kind === 'q') return '>' + evaluate(source);
            evaluate(source + NAMING);
            if (kind === 'l') warmUp(shell);
            return '>';
        } catch (error) {
            return failure(error, source);
        }
    }

    /** @param {Shell} shell */
    function serve(shell) {
        var print = shell.print;
        var runJobs = shell.runJobs;
        print(START + '>' + shell.greeting + END);
        for (var line = shell.read(); line; line = shell.read()) {
            var reply = handle(shell, line);
            if (runJobs && line[0] !== 'q') runJobs();
            print(START + reply + END);
        }
    }

    /** The same for QuickJS, in a job. The code is text, since ES5 could not parse it.
     * @param {any} std */
    function serveInJobs(std) {
        std.evalScript([
            'async (shell, handle, START, END, ROUNDS) => {',
            '    shell.print(START + ">" + shell.greeting + END);',
            '    for (let line = shell.read(); line; line = shell.read()) {',
            '        const reply = handle(shell, line);',
            '        for (let round = 0; round < ROUNDS && line[0] !== "q"; round++) await 0;',
            '        shell.print(START + reply + END);',
            '    }',
            '}',
        ].join('\n'))(quickShell(std), handle, START, END, JOB_ROUNDS);
    }

    /* The second is QuickJS-ng's name for it. */
    var IMPORT_STD = 'return import("std").catch(() => import("qjs:std"))';
    var isQuickJs = global.scriptArgs && !global.readline;
    if (!global.print && requireModule) serve(nodeShell());
    else if (isQuickJs) Parser(IMPORT_STD)().then(serveInJobs);
    else serve(plainShell());
    // @ts-ignore: only node and MuJS have it.
})(this, typeof require === 'function' && require);
