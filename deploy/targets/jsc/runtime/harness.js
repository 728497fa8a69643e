/* Speaks the protocol `lines` for JavaScriptCore's shell. */
/* eslint-env es6 */
/* global createGlobalObject, drainMicrotasks, print, readline */
'use strict';

let evaluate = createGlobalObject().eval;

function nextOrder() {
    print('<ready>');
    return readline();
}

for (let order = nextOrder(); order; order = nextOrder()) {
    try {
        if (order === 'renew') evaluate = createGlobalObject().eval;
        else evaluate(decodeURIComponent(order.slice('run '.length)));
    } catch (error) {
        print('uncaught', error && error.message);
    }
    drainMicrotasks();
}
