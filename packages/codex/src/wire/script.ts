// In code mode the model calls its tools from JavaScript. This works out, without running a script, which calls it
// makes and whose result each thing that it prints is. It gives up on any script of which that is not certain.
import { type AnyNode, type CallExpression, parse } from "acorn";

export interface Outline {
  calls: { name: string; input: unknown }[];
  /** For each thing printed, the indexes of the calls that it comes from. */
  prints: number[][];
}

const MOST_STEPS = 5000;
const MOST_TEXT_CHARS = 1_000_000;
const PRINTERS = ["text", "image", "audio"];

/** A value that is known only once these calls have run. */
class Pending {
  readonly calls: number[];

  constructor(calls: number[]) {
    this.calls = [...new Set(calls)];
  }
}

type Scope = Map<string, unknown>;

function callsIn(value: unknown): number[] {
  if (value instanceof Pending) return value.calls;
  return value && typeof value === "object" ? [...new Set(Object.values(value).flatMap(callsIn))] : [];
}

function giveUp(): never {
  throw new Error("The script is not plain enough to follow.");
}

/** What `compute` gives, unless that depends on a result. */
function known(inputs: unknown[], compute: () => unknown): unknown {
  const calls = callsIn(inputs);
  const value = calls.length > 0 ? new Pending(calls) : compute();
  return typeof value === "string" && value.length > MOST_TEXT_CHARS ? giveUp() : value;
}

const listOf = (value: unknown): unknown[] => (Array.isArray(value) ? value : giveUp());

/** As in "Promise.all". Empty for anything but a name, or a name's property. */
function nameOf(node: AnyNode): string {
  if (node.type === "Identifier") return node.name;
  const isPlain = node.type === "MemberExpression" && !node.computed && node.object.type === "Identifier";
  return isPlain ? `${nameOf(node.object)}.${nameOf(node.property)}` : "";
}

class Reader {
  readonly outline: Outline = { calls: [], prints: [] };
  readonly awaited = new Set<number>();
  #steps = 0;

  run(node: AnyNode, scope: Scope): void {
    switch (node.type) {
      case "Program":
      case "BlockStatement": {
        const inner = new Map(scope);
        for (const statement of node.body) this.run(statement, inner);
        return;
      }
      case "VariableDeclaration":
        for (const { id, init } of node.declarations) this.#bind(id, init && this.#value(init, scope), scope);
        return;
      case "ExpressionStatement":
        this.#value(node.expression, scope);
        return;
      case "ForOfStatement": {
        const [variable] = node.left.type === "VariableDeclaration" ? node.left.declarations : [];
        for (const value of listOf(this.#value(node.right, scope))) {
          this.run(node.body, this.#bind(variable?.id ?? giveUp(), value, new Map(scope)));
        }
        return;
      }
      case "ForStatement": {
        const { init, test, update, body } = node;
        if (!init || !test || update?.type !== "UpdateExpression" || update.operator !== "++") giveUp();
        const [inner, counter] = [new Map(scope), nameOf(update.argument)];
        for (this.run(init, inner); this.#isTrue(test, inner); inner.set(counter, Number(inner.get(counter)) + 1)) {
          this.run(body, inner);
        }
        return;
      }
      default:
        if (node.type !== "EmptyStatement") giveUp();
    }
  }

  #isTrue(node: AnyNode, scope: Scope): boolean {
    const value = this.#value(node, scope);
    return typeof value === "boolean" ? value : giveUp();
  }

  #bind(pattern: AnyNode, value: unknown, scope: Scope): Scope {
    if (pattern.type === "Identifier") return scope.set(pattern.name, value);
    if (pattern.type === "ArrayPattern") {
      for (const [index, element] of pattern.elements.entries()) {
        if (element) this.#bind(element, listOf(value)[index], scope);
      }
    } else if (pattern.type === "ObjectPattern") {
      for (const property of pattern.properties) {
        if (property.type !== "Property" || property.computed) giveUp();
        this.#bind(property.value, this.#member(value, nameOf(property.key)), scope);
      }
    } else giveUp();
    return scope;
  }

  #member(holder: unknown, key: unknown): unknown {
    if (holder instanceof Pending) return holder;
    return Object.hasOwn(Object(holder), String(key)) ? Object(holder)[String(key)] : giveUp();
  }

  #value(node: AnyNode, scope: Scope): unknown {
    if (++this.#steps > MOST_STEPS) giveUp();
    const of = (child: AnyNode | null): unknown => this.#value(child ?? giveUp(), scope);
    switch (node.type) {
      case "Literal":
        return node.value;
      case "Identifier":
        return scope.has(node.name) ? scope.get(node.name) : giveUp();
      case "ChainExpression":
        return of(node.expression);
      case "ArrayExpression":
        return node.elements.map(of);
      case "MemberExpression":
        return this.#member(of(node.object), node.computed ? of(node.property) : nameOf(node.property));
      case "ObjectExpression": {
        const fields = node.properties.flatMap((field, index): [string, unknown][] => {
          if (field.type === "Property") {
            return [
              [
                String(field.computed || field.key.type === "Literal" ? of(field.key) : nameOf(field.key)),
                of(field.value),
              ],
            ];
          }
          const spread = of(field.argument);
          return spread instanceof Pending ? [[`...${index}`, spread]] : Object.entries(Object(spread));
        });
        return Object.fromEntries(fields);
      }
      case "TemplateLiteral":
      case "TaggedTemplateExpression": {
        const isRaw = node.type === "TaggedTemplateExpression";
        if (isRaw && nameOf(node.tag) !== "String.raw") giveUp();
        const { quasis, expressions } = isRaw ? node.quasi : node;
        const values = expressions.map(of);
        const raw = quasis.map(({ value }) => (isRaw ? value.raw : value.cooked));
        return known(values, () => String.raw({ raw: raw as string[] }, ...values));
      }
      case "BinaryExpression": {
        const [left, right] = [of(node.left), of(node.right)] as [number, number];
        return known([left, right], () =>
          node.operator === "+" ? left + right : node.operator === "<" ? left < right : giveUp(),
        );
      }
      case "ConditionalExpression":
        return this.#choice([node.test, node.consequent, node.alternate], scope);
      case "LogicalExpression":
        return this.#choice([node.left, node.right], scope);
      case "AwaitExpression": {
        const value = of(node.argument);
        for (const call of callsIn(value)) this.awaited.add(call);
        return value;
      }
      case "CallExpression":
        return this.#call(node, scope);
      default:
        return giveUp();
    }
  }

  /** A choice between values, such as a result and its error. It must not decide what runs or is printed. */
  #choice(nodes: readonly AnyNode[], scope: Scope): unknown {
    const effects = (): number => this.outline.calls.length + this.outline.prints.length;
    const before = effects();
    const values = nodes.map((node) => this.#value(node, scope));
    return effects() === before ? known(values, giveUp) : giveUp();
  }

  #call({ callee, arguments: given }: CallExpression, scope: Scope): unknown {
    const name = nameOf(callee);
    const method = callee.type === "MemberExpression" && !callee.computed ? nameOf(callee.property) : "";
    const receiver = (): unknown => (callee.type === "MemberExpression" ? this.#value(callee.object, scope) : giveUp());
    if (scope.has(name.replace(/\..*/, "")) && /^(?:tools\.|text$|image$|audio$)/.test(name)) giveUp();
    if (method === "map" || method === "forEach") {
      return listOf(receiver()).map((value, index) => this.#apply(given[0] ?? giveUp(), [value, index], scope));
    }
    const values = given.map((argument) => this.#value(argument, scope));
    const [first] = values;
    if (PRINTERS.includes(name)) return void this.outline.prints.push(callsIn(first));
    if (name.startsWith("tools.")) {
      if (callsIn(first).length > 0) giveUp();
      return new Pending([this.outline.calls.push({ name: method, input: first }) - 1]);
    }
    if (name === "Promise.all") return listOf(first);
    if (name === "Promise.allSettled") {
      // A patch shows that it failed only by throwing.
      const hidesFailure = callsIn(first).some((index) => this.outline.calls[index]?.name === "apply_patch");
      return hidesFailure ? giveUp() : listOf(first).map((value) => known([value], giveUp));
    }
    if (name === "JSON.stringify") return known(values, () => (values.length > 1 ? giveUp() : JSON.stringify(first)));
    const holder = receiver();
    if (method === "entries") return [...listOf(holder).entries()];
    if (method === "join" && Array.isArray(holder)) return known([holder, first], () => holder.join(first as string));
    return holder instanceof Pending && !["then", "catch", "finally"].includes(method) ? holder : giveUp();
  }

  #apply(callback: AnyNode, values: readonly unknown[], scope: Scope): unknown {
    if (callback.type === "Identifier" && callback.name === "text") {
      return void this.outline.prints.push(callsIn(values[0]));
    }
    // What an async function prints may come in any order.
    if (callback.type !== "ArrowFunctionExpression" || callback.async) giveUp();
    const inner = new Map(scope);
    for (const [index, parameter] of callback.params.entries()) this.#bind(parameter, values[index], inner);
    return callback.expression ? this.#value(callback.body, inner) : this.run(callback.body, inner);
  }
}

/** What the script does if it runs to its end. Undefined unless that is certain. */
export function outlineOf(script: string): Outline | undefined {
  try {
    const reader = new Reader();
    reader.run(parse(script, { ecmaVersion: "latest", sourceType: "module" }), new Map());
    // Codex discards a call that nothing waits for.
    return reader.awaited.size === reader.outline.calls.length ? reader.outline : undefined;
  } catch {
    return undefined;
  }
}
