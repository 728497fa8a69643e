<?php

/**
 * Serves Specular's requests in an interpreter without a driver. Scripts are evaluated at the top
 * level, where their variables are globals, so this file has no variable there that lasts.
 */

// phpcs:disable PSR1.Files.SideEffects -- a loop is one file.

declare(strict_types=1);

namespace Specular;

use Throwable;

final class Loop
{
    private const START = '<specular' . ':';
    private const END = '<specular' . ":end>\n";
    private const EVALUATED = "eval()'d code";
    private const FATAL = E_ERROR | E_PARSE | E_CORE_ERROR | E_COMPILE_ERROR | E_USER_ERROR | E_RECOVERABLE_ERROR;

    public static string $source = '';
    /** The kind of the request under way, or ''. */
    private static string $kind = '';
    private static int $declarations = 0;
    private static bool $isEnding = false;
    /** @var array<string, mixed> */
    private static array $globals = [];

    public static function open(): void
    {
        ini_set('display_errors', '0');
        ini_set('log_errors', '0');
        register_shutdown_function([self::class, 'serveLastQuery']);
        self::$globals = array_fill_keys([...array_keys($GLOBALS), '_SERVER', '_ENV', '_REQUEST'], true);
        self::reply('', 'sized');
    }

    /** Reads requests until there is source to evaluate. Returns false if the process must end. */
    public static function next(): bool
    {
        while (\is_resource(STDIN) && \strlen($head = (string) \fread(STDIN, 9)) === 9) {
            $size = (int) \substr($head, 1);
            for ($text = ''; \strlen($text) < $size;) {
                $text .= \fread(STDIN, $size - \strlen($text));
            }
            self::$kind = $head[0];
            if (self::$kind !== 'f') {
                self::$source = self::$kind === 'q' ? self::query($text) : self::script($text);
                return true;
            }
            if (!self::forget()) {
                break;
            }
        }
        return false;
    }

    public static function succeed(mixed $value): void
    {
        if (self::$kind === 'l') {
            self::$declarations = self::countDeclarations();
        }
        self::reply('', self::$kind === 'q' && \is_string($value) ? $value : '');
    }

    public static function fail(Throwable $error): void
    {
        $trace = $error->getTrace();
        $line = 0;
        foreach ([['file' => $error->getFile(), 'line' => $error->getLine()], ...$trace] as $frame) {
            $line = self::isScript($frame['file'] ?? '') ? $frame['line'] : $line;
        }
        try {
            $message = $error->getMessage();
        } catch (Throwable) {
            $message = '';
        }
        $class = $error instanceof \CompileError && $trace === [] ? 'Parse error' : $error::class;
        self::reply((string) $line, "$class: $message");
    }

    /**
     * A fatal error or `exit` ends the script, whose variables are still there for a query.
     *
     * @SuppressWarnings(PHPMD.EvalExpression)
     */
    public static function serveLastQuery(): void
    {
        if (self::$kind === '') {
            return;
        }
        self::$isEnding = true;
        $error = \error_get_last();
        if ($error && $error['type'] & self::FATAL) {
            $isScript = self::isScript($error['file']);
            $class = $isScript && $error['type'] === E_COMPILE_ERROR ? 'Parse error' : 'Fatal error';
            self::reply($isScript ? (string) $error['line'] : '0', "$class: {$error['message']}");
        } else {
            self::reply('', '');
        }
        while (self::next()) {
            try {
                self::succeed(eval('extract($GLOBALS);' . self::$source));
            } catch (Throwable $thrown) {
                self::fail($thrown);
            }
        }
    }

    private static function script(string $text): string
    {
        return \str_starts_with($text, '<?php') ? \substr($text, 5) : "?>$text";
    }

    /** An unset variable raises a warning, which must not run the script's handler. */
    private static function query(string $text): string
    {
        \set_error_handler(null);
        return "return $text;";
    }

    /** What a script has declared cannot be taken back, so then this returns false. */
    private static function forget(): bool
    {
        $isFit = !self::$isEnding && self::countDeclarations() === self::$declarations && \ob_get_level() === 0;
        try {
            foreach ($isFit ? \array_keys(\array_diff_key($GLOBALS, self::$globals)) : [] as $name) {
                unset($GLOBALS[$name]);
            }
        } catch (Throwable) {
            $isFit = false;
        }
        \set_error_handler(null);
        \gc_enable();
        self::reply('', '');
        return $isFit;
    }

    private static function countDeclarations(): int
    {
        return \count(\get_declared_classes()) + \count(\get_declared_interfaces())
            + \count(\get_declared_traits()) + \count(\get_defined_functions()['user'])
            + \count(\get_defined_constants()) + \count(\spl_autoload_functions());
    }

    /** What a script evaluates in turn has this mark twice in the name of its file. */
    private static function isScript(string $file): bool
    {
        return \substr_count($file, self::EVALUATED) === 1;
    }

    /** A script may buffer what is echoed, or close STDOUT. */
    private static function reply(string $line, string $text): void
    {
        self::$kind = '';
        if (\ob_get_level() === 0) {
            echo self::START . "$line>$text" . self::END;
            return;
        }
        \fwrite(STDOUT, self::START . "$line>$text" . self::END);
    }
}

Loop::open();
while (Loop::next()) {
    try {
        Loop::succeed(eval(Loop::$source));
    } catch (Throwable $specularError) {
        Loop::fail($specularError);
        unset($specularError);
    }
}
