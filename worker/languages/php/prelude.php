<?php

/**
 * Reflection for PHP. It only declares, and keeps nothing but the probes' calls, so it may be
 * loaded before a script or after it.
 */

declare(strict_types=1);

namespace Specular;

use ReflectionClass;
use ReflectionClassConstant;
use ReflectionFunction;
use ReflectionFunctionAbstract;
use ReflectionMethod;
use ReflectionNamedType;
use ReflectionParameter;
use ReflectionProperty;
use ReflectionType;
use ReflectionUnionType;

/** How many of the classes that fit a declared type are named. */
const DESCENDANTS_MAX = 8;
const ALLOCATE = '(new ReflectionClass({0}))->newInstanceWithoutConstructor()';

/** Records the magic methods that are called on it. */
final class Probe
{
    /** @var array<string, string> */
    public static array $called = [];

    public function __toString(): string
    {
        self::$called[__FUNCTION__] = __FUNCTION__;
        return '1';
    }

    public function __invoke(): int
    {
        self::$called[__FUNCTION__] = __FUNCTION__;
        return 1;
    }

    public function __destruct()
    {
        self::$called[__FUNCTION__] = __FUNCTION__;
    }

    /** @return array{} */
    public function __serialize(): array
    {
        self::$called[__FUNCTION__] = __FUNCTION__;
        return [];
    }

    /** @return array{} */
    public function __debugInfo(): array
    {
        self::$called[__FUNCTION__] = __FUNCTION__;
        return [];
    }

    /**
     * @param list<mixed> $arguments
     * @SuppressWarnings(PHPMD.UnusedFormalParameter)
     */
    public function __call(string $name, array $arguments): mixed
    {
        if (preg_match('/^[a-z]\w*$/iD', $name) === 1) {
            self::$called[$name] = $name;
        }
        return null;
    }
}

function hooks(): string
{
    [$called, Probe::$called] = [Probe::$called, []];
    return implode("\n", $called);
}

/**
 * At its start PHP only warns if the extension under test does not load. Loading it again tells why.
 *
 * @SuppressWarnings(PHPMD.ErrorControlOperator)
 */
function checkExtension(): void
{
    $folder = (string) ini_get('extension_dir');
    foreach (str_ends_with($folder, 'specular-extension') ? glob("$folder/*.so") : [] as $path) {
        $message = @dl(basename($path)) ? '' : error_get_last()['message'] ?? '';
        if ($message !== '' && !str_contains($message, 'already loaded')) {
            throw new \Error($message);
        }
    }
}

function globals(): string
{
    checkExtension();
    $lines = [];
    foreach (builtInClasses() as $class) {
        $lines[] = "global\t\t$class->name::class";
    }
    foreach (get_defined_functions()['internal'] as $name) {
        $lines[] = line('function', '', new ReflectionFunction($name));
    }
    $constants = array_merge(...array_values(array_diff_key(get_defined_constants(true), ['user' => true])));
    foreach (oneNameForEachValue($constants) as $name) {
        $lines[] = "global\t\t$name";
    }
    return implode("\n", $lines);
}

function types(mixed ...$values): string
{
    $answer = '';
    foreach ($values as $value) {
        $answer .= typeOf($value) . "\n";
    }
    return $answer;
}

function describe(mixed $value): string
{
    if (is_object($value)) {
        return implode("\n", instanceLines(builtInAncestor($value)));
    }
    return is_string($value) && namesClass($value) ? implode("\n", classLines(builtInAncestor($value))) : '';
}

function state(mixed $value): string
{
    return typeOf($value) . print_r($value, true);
}

/**
 * There are more constants than functions, and most are one of a few small numbers.
 *
 * @param array<string, mixed> $constants
 * @return list<string>
 */
function oneNameForEachValue(array $constants): array
{
    return array_keys(array_unique(array_map(fn (mixed $value) => print_r($value, true), $constants)));
}

/** @return list<ReflectionClass<object>> */
function builtInClasses(): array
{
    $classes = array_map(fn (string $name) => new ReflectionClass($name), get_declared_classes());
    return array_values(array_filter($classes, fn (ReflectionClass $class) => $class->isInternal()));
}

function namesClass(string $text): bool
{
    return class_exists($text, false) && (new ReflectionClass($text))->name === $text;
}

/**
 * A script's class with no built-in parent counts as the first built-in interface that it has.
 *
 * @param object|class-string $subject
 * @return ReflectionClass<object>
 */
function builtInAncestor(object|string $subject): ReflectionClass
{
    $own = new ReflectionClass($subject);
    for ($class = $own; $class !== false; $class = $class->getParentClass()) {
        if ($class->isInternal()) {
            return $class;
        }
    }
    foreach ($own->getInterfaces() as $interface) {
        if ($interface->isInternal()) {
            return $interface;
        }
    }
    return new ReflectionClass(\stdClass::class);
}

function typeOf(mixed $value): string
{
    if (\is_object($value)) {
        return builtInAncestor($value)->name;
    }
    if (\is_string($value) && namesClass($value)) {
        return 'Class#' . builtInAncestor($value)->name;
    }
    $name = get_debug_type($value);
    return $name === 'resource (stream)' ? 'resource' : $name;
}

/** @return list<string> The types whose values fit a class or an interface. */
function descendants(string $ancestor): array
{
    /** @var array<string, list<string>> $known */
    static $known = [];
    if (!isset($known[$ancestor])) {
        $fits = fn (string $name) => is_subclass_of($name, $ancestor) && builtInAncestor($name)->name === $name;
        $names = array_filter(get_declared_classes(), $fits);
        $known[$ancestor] = [$ancestor, ...array_slice($names, 0, DESCENDANTS_MAX)];
    }
    return $known[$ancestor];
}

/** The empty string stands for any type. */
function typeNames(?ReflectionType $type): string
{
    if ($type instanceof ReflectionUnionType) {
        return implode('|', array_map(typeNames(...), $type->getTypes()));
    }
    if (!$type instanceof ReflectionNamedType || in_array($type->getName(), ['mixed', 'object'], true)) {
        return '';
    }
    return implode('|', $type->isBuiltin() ? [$type->getName()] : descendants($type->getName()));
}

function parameter(ReflectionParameter $parameter): string
{
    $types = typeNames($parameter->getType());
    // A reference must be a variable. An array always is, while a scalar may be written in place.
    if ($types === '' && !$parameter->canBePassedByValue()) {
        $types = 'array';
    }
    return $parameter->isVariadic() ? $types : "$parameter->name:$types";
}

function line(string $kind, string $owner, ReflectionFunctionAbstract $function): string
{
    $least = $function->getNumberOfRequiredParameters();
    $most = $function->isVariadic() ? -1 : $function->getNumberOfParameters();
    $parameters = array_map(parameter(...), $function->getParameters());
    return implode("\t", [$kind, $owner, $function->name, $least, $most, ...$parameters]);
}

/**
 * @param ReflectionClass<object> $class
 * @return list<string>
 */
function instanceLines(ReflectionClass $class): array
{
    $lines = $class->hasMethod('__invoke') || $class->name === \Closure::class ? ["call\t$class->name\tcall"] : [];
    foreach ($class->getMethods(ReflectionMethod::IS_PUBLIC) as $method) {
        if (!$method->isStatic()) {
            $lines[] = line('method', $method->class, $method);
        }
    }
    foreach ($class->getProperties(ReflectionProperty::IS_PUBLIC) as $property) {
        $lines[] = "property\t$property->class\t$property->name";
        if (!$property->isReadOnly()) {
            $lines[] = "setter\t$property->class\t$property->name\t1\t1\t" . typeNames($property->getType());
        }
    }
    return $lines;
}

/**
 * What making an object does depends on the class alone, so each class owns its own ways.
 *
 * @param ReflectionClass<object> $class
 * @return list<string>
 */
function classLines(ReflectionClass $class): array
{
    $owner = "Class#$class->name";
    $lines = [];
    if ($class->isInstantiable()) {
        $constructor = $class->getConstructor();
        $lines[] = $constructor ? line('constructor', $owner, $constructor) : "constructor\t$owner\t__construct\t0\t0";
    }
    if (!$class->isAbstract() && !$class->isFinal() && $class->getConstructor()) {
        $lines[] = "expression\t$owner\t" . ALLOCATE;
    }
    foreach ($class->getMethods(ReflectionMethod::IS_STATIC) as $method) {
        if ($method->isPublic()) {
            $lines[] = line('static_method', "Class#$method->class", $method);
        }
    }
    foreach (oneNameForEachValue($class->getConstants(ReflectionClassConstant::IS_PUBLIC)) as $name) {
        $lines[] = "constant\tClass#" . (new ReflectionClassConstant($class->name, $name))->class . "\t$name";
    }
    return $lines;
}
