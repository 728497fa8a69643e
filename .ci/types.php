<?php

/**
 * Has PHP itself check a prelude's types, since Debian has no static checker: types.php PRELUDE
 * Every function must declare them all, and each question is then asked about every class.
 */

declare(strict_types=1);

error_reporting(E_ALL);
set_error_handler(function (int $level, string $message, string $file, int $line): never {
    throw new ErrorException($message, 0, $level, $file, $line);
});
require $argv[1];

if (!str_contains((string) file_get_contents($argv[1]), 'declare(strict_types=1);')) {
    throw new LogicException("$argv[1] does not declare strict types");
}
$classes = array_map(fn (string $name) => new ReflectionClass($name), get_declared_classes());
$functions = array_map(fn (string $name) => new ReflectionFunction($name), get_defined_functions()['user']);
foreach ($classes as $class) {
    array_push($functions, ...($class->isInternal() ? [] : $class->getMethods()));
}
foreach ($functions as $function) {
    $untyped = array_filter($function->getParameters(), fn (ReflectionParameter $each) => !$each->hasType());
    $cannotReturn = in_array($function->name, ['__construct', '__destruct'], true);
    if ($untyped || !($function->hasReturnType() || $cannotReturn)) {
        throw new LogicException("$function->name does not declare all its types");
    }
}

$values = [null, true, 1, 1.5, 'a', [], STDIN, fn () => 1, new ArrayObject(), new Specular\Probe()];
Specular\globals();
foreach ([...$values, ...get_declared_classes()] as $value) {
    Specular\types($value);
    Specular\describe($value);
    Specular\state($value);
}
array_map(Specular\instanceLines(...), $classes);
Specular\hooks();
