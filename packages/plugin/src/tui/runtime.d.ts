// The host's own Solid and OpenTUI. Their bare names do not resolve in a plugin installed from a tarball.
declare module "opentui:runtime-module:solid-js" {
  export function createSignal<T>(value: T): [get: () => T, set: (value: T) => void];
  export function createEffect(effect: () => void): void;
  export function onCleanup(cleanup: () => void): void;
}

declare module "opentui:runtime-module:%40opentui%2Fsolid" {
  export interface Element {
    readonly width: number;
    readonly height: number;
  }
  export function createElement(tag: "box" | "scrollbox" | "text" | "span"): Element;
  export function insert(parent: Element, content: unknown, marker?: null): void;
  export function setProp(element: Element, name: string, value: unknown): void;
  export function useTerminalDimensions(): () => { width: number; height: number };
}
