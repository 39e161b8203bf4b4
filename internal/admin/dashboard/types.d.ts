// The API's answers, as openapi.yaml describes them. Only the type checker reads this file.

type Action = "allow" | "warn" | "block" | "continue";

interface Counts { requests: number; stopped: number; threats: number }
interface Period extends Counts { start: string }
interface Client { client: string; mac?: string; device?: string }
interface Judged { action: Action; mode: string; threat: boolean; score: number; host: string; url?: string; policy: string }
interface Entry extends Client, Judged { id: number; time: string; source: string; kind?: string; reason?: string }
interface Visit extends Client { host: string; first: string; last: string; connected: boolean; warned: boolean; continued: boolean }
interface Incident { id: string; time: string; host: string; list: string; page: boolean; visits: Visit[] }
interface FalseAlarm extends Client { id: string; time: string; host: string; url?: string; action: Action; reason: string; comment?: string }
interface Device extends Counts { name?: string; mac?: string; addresses: string[]; policy: string; last_seen: string }
interface Policy { name: string; mode: string; warn_at: number; block_at: number; look_back_seconds: number }
interface Upstream { name: string; healthy: boolean; latency_seconds: number; problem?: string }
interface Gateway { name: string; rules: string; seen: string; threats: Entry[] }
interface Change { time: string; by: string; what: string }

interface Override {
  id: string; action: "allow" | "block" | "pause"; target?: string; device?: string; policy?: string;
  until?: string; note?: string; by: string; changed: string;
}

interface Why extends Judged {
  warn_at: number; block_at: number; decided_by: string; rule?: string; locked: boolean;
  reasons: { kind: string; text: string }[]; override?: Override;
}

interface List {
  name: string; category?: string; action: string; feed: boolean; entries: number; skipped: number; set_aside: number;
  skipped_causes?: string; updated?: string; problem?: string;
}

interface Preview {
  hosts: number; since?: string; warned_now: number; warned_then: number;
  changes: { host: string; score: number; action: Action }[];
}

interface Status {
  name: string; version: string; started: string; role: string; config_hash: string; rules_hash: string; model_trained: string;
  totals: Counts; lists: number; list_entries: number; overrides: number; incidents: number; reports: number; webhooks: number;
  fleet: "off" | "connected" | "disconnected"; pauses: Override[]; policies: Policy[]; problems: string[];
}

interface Answers {
  status: Status; activity: Period[]; log: Entry[]; why: Why; visits: Visit[]; preview: Preview; overrides: Override[];
  incidents: Incident[]; reports: FalseAlarm[]; devices: Device[]; lists: List[]; upstreams: Upstream[]; fleet: Gateway[]; audit: Change[];
}

type Child = Node | string | number | false | null | undefined | Child[];

/** A section of the dashboard. refresh is called at once, and then every few seconds. */
interface View { root: Child; refresh: (status: Status) => Promise<void> }
