// The shapes that `console/view.rs` and its neighbours send. This file holds no code.

/**
 * @typedef {{correct: number, missing: number, wrong: number, unassigned: number}} Coverage
 * @typedef {{value: string, pods: number, workloads: number}} ValueCount
 * @typedef {{key: string, field: string, pods: Coverage, workloads: Coverage, namespacesWithout: string[],
 *   values: ValueCount[], hasSource: boolean, nearestKey: string?}} KeyReport
 * @typedef {{objects: number, upToDate: number, pendingRollout: number, held: number, drifting: number,
 *   failed: number, unaffected: number}} Counts
 * @typedef {Counts & {name: string, state: string, priority: number, from: string, labels: string[],
 *   annotations: string[], namespaces: string[], causes: {state: string, text: string, count: number}[]}} RuleReport
 * @typedef {Record<string, any>} Written Settings, or a part of them, as users write them.
 * @typedef {{complete: boolean, unlisted: {kind: string, cause: string}[], totals: Counts,
 *   states: Record<string, number>, namespaces: (Counts & {name: string})[], settings: Written, keys: KeyReport[],
 *   rules: RuleReport[], choices: Record<string, string>, kinds: string[]}} Report
 * @typedef {{context: string, link: {state: string, message?: string}, report: Report?}} Cluster
 * @typedef {{context: string, report: Report}} Reached
 * @typedef {{generatedAt: string, readOnly: boolean, version: number, clusters: Cluster[]}} Overview
 *
 * @typedef {{difference: string, place: string, field: string, key: string, current: string?, wanted: string?,
 *   rule: string, reason: string}} Finding
 * @typedef {{cluster: string, namespace: string, kind: string, type: string, count: number, names: string[],
 *   workload: {kind: string, type: string, name: string}, states: string[], rules: string[], findings: Finding[],
 *   errors: string[], notices: string[]}} Group
 * @typedef {{groups: Group[], page: number, pages: number, objects: number}} GroupPage
 *
 * @typedef {{count: number, examples: {object: string, count: number, details: string[]}[]}} Tally
 * @typedef {{key: string, kind: string, namespace: string, name: string, what: string}} Use
 * @typedef {{changes: Tally, holds: Tally, rejections: Tally, restarts: number, restartsOnAnyUpdate: boolean,
 *   leftBehind: number, selecting: {selectors: Use[], unlisted: {kind: string, cause: string}[]}}} Effect
 * @typedef {{version: string, writes: string[], warnings: string[], obstacles: string[],
 *   effects: {cluster: string, effect: Effect}[], managedBy?: string, yaml?: string}} Preview
 * @typedef {{keys: Record<string, Record<string, string[]>>, kinds: string[], namespaces: string[]}} Options
 *
 * @typedef {{key: string, field: string, state: string, current: string?, wanted: string?, winner: string?,
 *   rules: {name: string, matches: boolean, reason: string}[], findings: Finding[], fix: string?}} KeyExplanation
 * @typedef {{key: string, value: string, rule: string?, selfService: boolean, kinds: string[]?}} SourceLabel
 * @typedef {{labels: SourceLabel[], offered: string[], kinds: string[]}} Source
 * @typedef {{explanation: {object: string, unserved: string?, keys: KeyExplanation[], errors: string[]},
 *   source: Source?}} Explained
 *
 * @typedef {{title: string, node: Node, refresh: () => unknown}} Screen
 *   `node` is built once. `refresh` follows the data and the address, and leaves alone what is being typed.
 * @typedef {Node | string | number | null | undefined | false} Child
 */

export {};
