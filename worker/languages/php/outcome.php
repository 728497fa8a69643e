<?php

/** Records values in a form that every release prints alike. It calls no method of theirs. */

namespace Specular;

final class Outcome
{
    private const ITEMS_MAX = 64;
    private const DEPTH_MAX = 3;
    private const BYTES_MAX = 200;

    private static string $lines = '';
    private static int $turns = 0;

    public static function show(mixed $value): string
    {
        $kind = $value instanceof \Closure ? 'closure' : strtok(get_debug_type($value), " @");
        return $kind . ' ' . self::text($value, 0);
    }

    public static function note(int $number, mixed ...$values): void
    {
        self::$turns = $number < 0 ? -$number : self::$turns - (int) ($number === 0);
        if (self::$turns > 0) {
            return;
        }
        self::$lines .= "$number\n";
        foreach ($values as $value) {
            self::$lines .= self::show($value) . "\n";
        }
    }

    public static function trace(): string
    {
        [$lines, self::$lines, self::$turns] = [self::$lines, '', 0];
        return $lines;
    }

    private static function text(mixed $value, int $depth): string
    {
        if (is_string($value)) {
            $text = addcslashes(substr($value, 0, self::BYTES_MAX), "\0..\37\\\177..\377");
            $size = strlen($value) > self::BYTES_MAX ? '...' . strlen($value) : '';
            return '"' . strtr($text, ['"' => '\x22', '?' => '\x3f']) . '"' . $size;
        }
        if (is_float($value) && is_finite($value) && $value != 0) {
            return sprintf('%.16e', $value);
        }
        if (is_scalar($value) || $value === null) {
            return var_export($value, true);
        }
        if (!is_array($value) || $depth === self::DEPTH_MAX) {
            return '?';
        }
        $texts = [];
        foreach (array_slice($value, 0, self::ITEMS_MAX, true) as $key => $item) {
            $texts[] = self::text($key, 0) . ' => ' . self::text($item, $depth + 1);
        }
        $size = count($value) > self::ITEMS_MAX ? ', ...' . count($value) : '';
        return '[' . implode(', ', $texts) . $size . ']';
    }
}
