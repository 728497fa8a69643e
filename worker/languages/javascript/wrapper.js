/* For an engine without a driver: runs a script, asks the question, and prints the reply that
 * docs/reference/protocols.md describes. It is ES5, and works without the prelude. */
(function (/** @type {any} */ global) {
    'use strict';

    var evaluate = global.eval;
    var Parser = Function;
    var decode = decodeURIComponent;
    var toText = String;
    var fuzzilli = global.fuzzilli;
    var print = global.print || (global.console && global.console.log);
    var prelude = global.Specular;
    /* An engine that ignores sourceURL has a name of its own for evaluated code. */
    var NAMING = '\n//# sourceURL=script';
    var OUTERMOST_FRAME = /[^]*[ (@<](?:script|input>?):(\d+)/;
    var FIRST_LINE = /.*/;
    var SYNTAX_ERROR = /^SyntaxError/;
    OUTERMOST_FRAME.exec = FIRST_LINE.exec = SYNTAX_ERROR.exec = RegExp.prototype.exec;

    /** @param {string} source */
    function parses(source) {
        try {
            return Parser(source) !== undefined;
        } catch (error) {
            return false;
        }
    }

    /** @param {any} error */
    function textOf(error) {
        try {
            return (FIRST_LINE.exec(toText(error)) || '')[0];
        } catch (another) {
            return 'Error';
        }
    }

    /** @param {any} error */
    function lineOf(error) {
        try {
            var frame = OUTERMOST_FRAME.exec(error.stack || error.stackTrace);
            return frame ? frame[1] : toText(error.line | 0);
        } catch (another) {
            return '0';
        }
    }

    /** @param {string} mark @param {string} script @param {string} question */
    function run(mark, script, question) {
        var source = '';
        var line = '';
        var failure = '';
        var answer = '';
        try {
            source = decode(script);
            evaluate(source + NAMING);
        } catch (error) {
            failure = textOf(error);
            var isUnparsed = SYNTAX_ERROR.exec(failure) && !parses(source);
            line = isUnparsed ? '0' : lineOf(error);
            if (isUnparsed) failure = 'cannot parse: ' + failure;
        }
        try {
            if (question) answer = toText(evaluate(decode(question)));
        } catch (error) {
            if (!line) failure = textOf(error);
        }
        var reply = mark + line + '\n' + failure + '\n' + answer + mark;
        if (fuzzilli) fuzzilli('FUZZILLI_PRINT', reply);
        else print(reply);
        if (prelude) prelude.forget();
    }

    Object.defineProperty(global, 'specularRun', { value: run });
})(this);
