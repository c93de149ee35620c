// The shapes that only the front end has. Those that the server sends are in types.js.

/** @import {ClusterView, ReportView} from "console/types" */

/**
 * @typedef {Record<string, any>} Written Settings, or a part of them, as users write them.
 * @typedef {ClusterView & {report: ReportView}} Reached
 * @typedef {Record<string, string | undefined>} Filter Its fields are those of `Filter` in `src/filter.rs`.
 * @typedef {{title: string, node: Node, refresh: () => unknown}} Screen
 *   `node` is built once. `refresh` follows the data and the address, and leaves alone what is being typed.
 * @typedef {Node | string | number | null | undefined | false} Child
 */

export {};
