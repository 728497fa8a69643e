/* Speaks the protocol `lines` for node. Scripts run in a context that has only V8's own globals. */
/* eslint-env node, es6 */
'use strict';

const fs = require('fs');
const vm = require('vm');

const chunk = Buffer.alloc(64 * 1024);
let printed = '';
let context;

function renew() {
    const print = (text) => {
        printed += text + '\n';
    };
    /* Or a script could reach node's own globals through the function's constructor. */
    Object.setPrototypeOf(print, null);
    const globals = Object.defineProperty(Object.create(null), 'print', { value: print });
    context = vm.createContext(globals, { microtaskMode: 'afterEvaluate' });
}

function run(source) {
    try {
        vm.runInContext(source, context, { displayErrors: false });
    } catch (error) {
        printed += 'uncaught ' + (error && error.message) + '\n';
    }
}

function nextOrder() {
    const ready = Buffer.from(printed + '<ready>\n');
    printed = '';
    for (let sent = 0; sent < ready.length;) sent += fs.writeSync(1, ready, sent);
    let line = '';
    while (!line.endsWith('\n')) {
        const size = fs.readSync(0, chunk);
        if (size === 0) process.exit();
        line += chunk.latin1Slice(0, size);
    }
    return line.slice(0, -1);
}

/* The event loop gets a turn after each context, and lets go of its rejected promises. */
function serve() {
    renew();
    for (let order = nextOrder(); order !== 'renew'; order = nextOrder()) {
        run(decodeURIComponent(order.slice('run '.length)));
    }
    setImmediate(serve);
}

process.on('unhandledRejection', () => {});
process.on('uncaughtException', () => {});
serve();
