// What the dashboard reads of the API, which openapi.json describes in full, and its own types.

interface Campaign {
    name: string; target: string; version: string; build: string; folder: string;
    running: boolean; has_coverage: boolean; stalled: boolean; cannot_save: boolean;
    elapsed_seconds: number; last_growth_seconds: number; last_crash_seconds: number | null;
    workers: number; execs: number; execs_per_second: number; valid_rate: number; timeouts: number;
    edges: number; edges_total: number; corpus: number;
    types: number; attributes: number; signatures: number;
    crashes: number; open_crashes: number; hidden_crashes: number; pending_crashes: number;
    commit: string | null; follow: Following | null; oracles: OracleYield[]; sweep: Sweep;
}

interface Sweep {
    methods: number; probed: number; sites: number; unreached: number; tried: number; left: number;
}

interface OracleYield {
    name: string; programs: number; seconds: number; share: number; bugs: number;
}

interface Following {
    active: boolean; repository: string; ref: string; fetched_at: number | null;
    problem: string | null; bisections: number;
    skipped: {commit: string; subject: string; reason: string}[];
}

interface Point {
    seconds: number; workers: number; edges: number; signatures: number; crashes: number;
    execs_per_second: number | null; valid_rate: number | null;
}

interface Symptom {
    id: string; title: string; class: string; frames: string[]; hits: number; script: string;
}
interface Crash {
    members: string[]; cause: string | null; symptoms: Symptom[];
    id: string; title: string; kind: string; class: string; state: string;
    frames: string[]; stack: string[]; needs: string[]; refused: string | null;
    link: string | null; duplicate_of: string | null; came_back: boolean;
    hits: number; first_seen_seconds: number; reproduced: number; attempts: number;
    introduced: string | null; introduced_note: string | null;
    fixed_by: string | null; fixed_by_note: string | null;
    script: string; report: string; markdown: string;
    target: string; version: string; newer_version: string | null;
    retest: string | null; reproducers: {script: string}[];
}

interface Program {
    id: string; number: number; found_seconds: number; edges: number; first_edges: number;
    microseconds: number; raises: boolean; script: string;
}

interface FuzzWorker {
    id: string; name: string; jobs: number; batches: number; execs: number; present: boolean;
}
interface Mutator {
    name: string; programs: number; valid: number; microseconds: number;
    edges: number; types: number; crashes: number; known_calls: number; known_successes: number;
}

interface KnownType { name: string; programs: number; attributes: number | null }
interface AttributeKey { owner: string; kind: string; name: string }
interface Attribute extends AttributeKey {
    chosen: number; succeeded: number; costly: number; signatures: number; hints: number;
    denied: 'aborts' | 'blocks' | 'exits' | null;
}
interface Signature extends AttributeKey { receiver: string; arguments: string[]; result: string }
interface Hint extends AttributeKey { hint: string; position: number; value: string }

interface Edges { edges: number; edges_total: number }
interface CoveredFile extends Edges { file: string; functions: number; functions_total: number }
interface CoveredFunction extends Edges { file: string; function: string; line: number }
interface ChangedLine extends Edges { line: number; text: string }
interface Change extends Edges {
    file: string; kind: string; days: number; lines: ChangedLine[];
    function: string | null; function_reached: boolean;
}
/** A folder, a file or a function in the treemap. */
interface Region extends Edges { name: string; href: string; children: Region[] }

type Query = Record<string, string>;
/** What the address names: #/CAMPAIGN/VIEW/SUBJECT?QUERY */
interface Place { campaign: string; view: string; subject: string; query: Query }
type Child = Node | string | null | undefined | false | Child[];
type View = (place: Place, campaign: Campaign) => Promise<Child>;

interface Column<Row> {
    title: string;
    cell: (row: Row) => Child;
    /** The API's name for the order, and whether it rises by default. */
    sort?: string;
    rises?: boolean;
    /** Of "number", "wide" (it takes the spare room) and "optional" (not on a phone). */
    style?: string;
}

// The two embedded libraries have no packaged types.
declare const Dygraph: any;
declare const d3: any;
