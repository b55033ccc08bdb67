import { readdirSync, symlinkSync } from "node:fs";
import { pathToFileURL } from "node:url";
import { afterEach, beforeEach, describe, expect, it, vi } from "vitest";
import { Folders } from "../../../testkit/src/engine/folders.ts";
import { Random } from "../../../testkit/src/sessions/random.ts";
import { MemoryEditor } from "../features/memory/editor.ts";
import { listCheckouts } from "./checkouts.ts";
import { identifyProject, leaveProject } from "./identify.ts";
import { candidatesFor } from "./kinship.ts";
import { listMemories } from "./memories.ts";
import { joinProject } from "./moving.ts";
import { listProjectLines, projectsWithRoot } from "./projects.ts";
import { sight } from "./sighting.ts";
import { IN_MEMORY, Store } from "./store.ts";

const STARTER = "https://example.com/starter";
let disk: Folders;
let store: Store;

async function open(folder, groups?) {
  const project = await identifyProject(store, disk.path(folder), groups);
  await store.settled();
  return project;
}
const idOf = async (folder, groups?) => (await open(folder, groups)).id;
async function learn(folder, text = folder) {
  const id = await idOf(folder);
  await store.write((db) => new MemoryEditor(db, id, { actor: "user" }).write(text, "NAMING"));
}
const known = async (folder, groups?) =>
  listMemories(store.db, await idOf(folder, groups))
    .map(({ content }) => content)
    .sort();
async function join(folder, otherId) {
  const { id, checkoutId } = await open(folder);
  await store.write((db) => joinProject(db, { id: checkoutId, projectId: id }, otherId));
}

beforeEach(() => {
  disk = new Folders();
  store = new Store(IN_MEMORY);
});
afterEach(() => {
  vi.unstubAllEnvs();
  store.close();
  disk.remove(".");
});

describe("one project", () => {
  it("is the subfolders, symlinks, worktrees and clones of a repository", async () => {
    disk.repository("app");
    disk.make("app/src");
    symlinkSync(disk.path("app"), disk.path("link"));
    disk.git("app", "worktree", "add", "../tree");
    disk.clone("app", "copy");
    const id = await idOf("app");
    for (const folder of ["app/src", "link", "tree", "copy"]) expect(await idOf(folder)).toBe(id);
    disk.rename("app", "renamed");
    disk.setOrigin("renamed", "https://example.com/app");
    expect([await idOf("renamed"), await idOf("copy")]).toEqual([id, id]);
  });

  it("outlasts a first commit, and a remote that is added, changed or removed", async () => {
    disk.make("app");
    const id = await idOf("app");
    disk.repository("app");
    expect(await idOf("app")).toBe(id);
    for (const origin of ["https://example.com/old", "https://example.com/new", null]) {
      disk.setOrigin("app", origin);
      expect(await idOf("app")).toBe(id);
    }
  });

  it("outlasts the renaming of a folder without git, whose old name then starts afresh", async () => {
    disk.make("notes");
    await learn("notes");
    disk.rename("notes", "renamed");
    disk.make("notes");
    expect([await known("notes"), await known("renamed")]).toEqual([[], ["notes"]]);
  });

  it.each([
    ["shallow", "full"],
    ["full", "shallow"],
  ])("is a %s clone and a %s one", async (first, second) => {
    disk.repository("full", STARTER);
    disk.commit("full");
    disk.git(".", "clone", "--depth=1", pathToFileURL(disk.path("full")).href, "shallow");
    disk.setOrigin("shallow", STARTER);
    await learn(first);
    await learn(second);
    expect([await known(first), await known(second)]).toEqual(Array(2).fill(["full", "shallow"]));
  });

  it("is two clones again once both have a repository's new address", async () => {
    disk.repository("one", "git@example.com:team/old.git");
    disk.clone("one", "two", "https://user:secret@example.com/team/old");
    for (const folder of ["one", "two"]) for (const text of [folder, "both"]) await learn(folder, text);
    disk.setOrigin("one", "https://example.com/team/new");
    expect([await known("one"), await known("two")]).toEqual([
      ["both", "one"],
      ["both", "two"],
    ]);
    disk.setOrigin("two", "https://example.com/team/new");
    expect([await known("one"), await known("two")]).toEqual(Array(2).fill(["both", "one", "two"]));
    expect(JSON.stringify(listCheckouts(store.db))).not.toContain("secret");
  });

  it("is a clone and a checkout whose first commit was amended after it was last opened", async () => {
    disk.repository("app", STARTER);
    await learn("app");
    disk.git("app", "commit", "--amend", "--allow-empty", "-m", "amended");
    disk.clone("app", "clone", STARTER);
    expect(await known("clone")).toEqual(["app"]);
  });

  it("is the origins that the settings join, with all that each had learnt", async () => {
    disk.repository("one", "git@example.com:team/one.git");
    disk.repository("two", "git@example.com:team/two.git");
    await learn("one");
    await learn("two");
    expect(await known("two", [["example.com/team/one", "https://example.com/team/two"]])).toEqual(["one", "two"]);
    expect(await known("one")).toEqual(["one", "two"]);
  });

  it("is what the user has joined, also after a new origin", async () => {
    disk.repository("old");
    await learn("old");
    const oldId = await idOf("old");
    disk.remove("old");
    disk.repository("app", STARTER);
    disk.clone("app", "other", STARTER);
    await learn("other");
    await join("app", oldId);
    disk.setOrigin("app", "https://example.com/app");
    expect([await known("app"), await known("other")]).toEqual([["old"], ["other"]]);
  });

  it("stays as it is while git fails, and once the folder is gone", async () => {
    disk.repository("app", STARTER);
    disk.make("app/src");
    disk.git("app", "worktree", "add", "../tree");
    const id = await idOf("tree");
    disk.rename("app/.git/HEAD", "HEAD");
    expect([await idOf("app"), await idOf("app/src"), await idOf("tree")]).toEqual([id, id, id]);
    disk.rename("HEAD", "app/.git/HEAD");
    expect(await idOf("app")).toBe(id);
    disk.remove("app");
    expect([await idOf("app"), await idOf("app/src")]).toEqual([id, id]);
  });

  it("is a checkout whose git folder cannot be written, through a rename", async () => {
    disk.repository("app");
    // Permissions would not hold back a test that runs as root.
    disk.make("app/.git/magic-context-id");
    await learn("app");
    disk.rename("app", "renamed");
    disk.repository("app");
    expect([await known("app"), await known("renamed")]).toEqual([[], ["app"]]);
    expect(listCheckouts(store.db)[0].token).toBeNull();
  });

  it("is what was imported for a root commit, and the first checkout that has it", async () => {
    disk.repository("app", STARTER);
    const [id] = await store.write((db) => projectsWithRoot(db, disk.git("app", "rev-parse", "HEAD")));
    expect(await open("app")).toMatchObject({ id, name: "app" });
    disk.clone("app", "client", "https://example.com/client");
    expect(await idOf("client")).not.toBe(id);
  });

  it("is the same for two starts at once, and puts nothing in the working tree", async () => {
    disk.repository("app");
    const [first, second] = await Promise.all([open("app"), open("app")]);
    expect([second.id, await idOf("app")]).toEqual([first.id, first.id]);
    expect(readdirSync(disk.path("app"))).toEqual([".git"]);
  });

  it("is all the same folders after they and the store have come from a backup", async () => {
    disk.repository("home/app");
    disk.make("home/notes");
    store = new Store(disk.path("home/data/context.db"));
    await learn("home/app", "app");
    await learn("home/notes", "notes");
    store.close();
    disk.rename("home", "backup");
    await new Promise((resolve) => setTimeout(resolve, 20));
    disk.copy("backup", "home");
    store = new Store(disk.path("home/data/context.db"));
    expect([await known("home/app"), await known("home/notes")]).toEqual([["app"], ["notes"]]);
  });

  it("follows a repository to another disk, or on one that keeps no times of birth, but not into a copy", async () => {
    disk.repository("app");
    await open("app");
    const [app] = listCheckouts(store.db);
    const moved = { ...(await sight(disk.path("app"))), path: "/elsewhere" };
    const isFound = (known, seen, remains = false) =>
      candidatesFor({ ...moved, ...seen }, [{ ...app, ...known }], { storeBornAt: null, exists: () => remains })
        .length > 0;
    expect(isFound({}, { device: "other", inode: "1", bornAt: 1 })).toBe(true);
    expect(isFound({}, { device: "other", inode: "1", bornAt: 1 }, true)).toBe(false);
    expect(isFound({ bornAt: null }, { bornAt: null })).toBe(true);
    expect(isFound({ bornAt: null }, { bornAt: null, inode: "1" })).toBe(false);
    expect(isFound({ bornAt: null }, { bornAt: null, token: "new", path: app.path })).toBe(false);
  });
});

describe("separate projects", () => {
  it.each([
    ["an address", STARTER],
    ["a folder", undefined],
  ])("are clones of a starter at %s that were given their own origins", async (_, origin) => {
    disk.repository("starter");
    for (const client of ["a", "b"]) {
      disk.clone("starter", client, origin);
      expect(await known(client)).toEqual([]);
      await learn(client);
      disk.setOrigin(client, `https://example.com/${client}`);
    }
    disk.clone("a", "a-again", "https://example.com/a");
    expect([await known("a-again"), await known("a"), await known("b")]).toEqual([["a"], ["a"], ["b"]]);
  });

  it("are the same clones if both were used first, each with what was learnt in it", async () => {
    disk.repository("a", STARTER);
    disk.clone("a", "b", STARTER);
    disk.clone("a", "local");
    for (const folder of ["a", "b", "local"]) await learn(folder);
    expect(await known("b")).toEqual(["a", "b", "local"]);
    disk.setOrigin("a", "https://example.com/a");
    expect([await known("b"), await known("a")]).toEqual([["b"], ["a", "local"]]);
  });

  it("are a clone that was renamed and given its own origin, unopened, and the next clone of its starter", async () => {
    disk.repository("starter");
    disk.clone("starter", "app", STARTER);
    await learn("app", "first client");
    disk.rename("app", "client");
    disk.setOrigin("client", "https://example.com/client");
    disk.clone("starter", "app", STARTER);
    expect([await known("app"), await known("client")]).toEqual([[], ["first client"]]);
  });

  it("both keep a memory that was merged from one of each", async () => {
    disk.repository("a", STARTER);
    disk.clone("a", "b", STARTER);
    for (const folder of ["a", "b"]) await learn(folder);
    const id = await idOf("a");
    await store.write((db) => new MemoryEditor(db, id, { actor: "dreamer" }).merge([1, 2], { content: "merged" }));
    disk.setOrigin("b", "https://example.com/b");
    expect([await known("a"), await known("b")]).toEqual([["merged"], ["merged"]]);
  });

  it("are a repository that has moved and a new one in its place", async () => {
    disk.init("new");
    await learn("new", "first");
    disk.commit("new");
    disk.rename("new", "moved");
    disk.init("new");
    expect([await known("new"), await known("moved")]).toEqual([[], ["first"]]);
  });

  it("are the folders in a parent that becomes a repository", async () => {
    for (const folder of ["work/a", "work/b"]) {
      disk.make(`${folder}/src`);
      await learn(folder);
    }
    disk.repository("work");
    disk.make("work/c");
    await learn("work");
    const all = [await known("work/a"), await known("work/b/src"), await known("work/c")];
    expect(all).toEqual([["work/a"], ["work/b"], ["work"]]);
  });

  it("are a repository without an origin and its copies, even in a folder that an earlier copy had", async () => {
    disk.repository("template");
    await learn("template");
    disk.copy("template", "app");
    await learn("app", "first client");
    disk.rename("app", "client");
    disk.copy("template", "app");
    const all = [await known("app"), await known("client"), await known("template")];
    expect(all).toEqual([[], ["first client"], ["template"]]);
  });

  it("are two repositories in one folder, one after the other", async () => {
    disk.repository("app");
    await learn("app");
    disk.remove("app/.git");
    disk.repository("app");
    expect(await known("app")).toEqual([]);
  });

  it("are two that were joined by mistake, once one has left, each with what was learnt in it", async () => {
    for (const folder of ["a", "b"]) {
      disk.repository(folder, `https://example.com/${folder}`);
      disk.clone(folder, `${folder}2`, `https://example.com/${folder}`);
      await learn(folder);
      await learn(`${folder}2`);
    }
    await join("a", await idOf("b"));
    await learn("b", "later");
    await leaveProject(store, disk.path("b"));
    expect([await known("a"), await known("b")]).toEqual([
      ["a", "a2"],
      ["b", "b2", "later"],
    ]);
  });

  it("are a submodule and the repository around it", async () => {
    disk.repository("library");
    disk.repository("app");
    disk.git("app", "submodule", "add", disk.path("library"), "vendor");
    await learn("app");
    await learn("app/vendor", "library");
    disk.rename("app", "renamed");
    expect([await known("renamed"), await known("renamed/vendor")]).toEqual([["app"], ["library"]]);
  });

  it("are unrelated folders with one name", async () => {
    for (const folder of ["a/app", "b/app"]) disk.make(folder);
    expect(await idOf("a/app")).not.toBe(await idOf("b/app"));
  });

  it("are the folders of a home that is a repository of dotfiles", async () => {
    for (const name of ["HOME", "USERPROFILE"]) vi.stubEnv(name, disk.home);
    disk.repository(".");
    for (const folder of ["one", "two"]) disk.make(folder);
    expect(new Set([await idOf("."), await idOf("one"), await idOf("two"), await idOf("gone")]).size).toBe(4);
  });
});

it.each([1, 2, 3])("leaks and strands nothing through clones, copies, renames and the like (seed %i)", async (seed) => {
  const random = new Random(seed);
  const NAMES = ["a", "b", "c", "d", "e"];
  const ORIGINS = [STARTER, "https://example.com/x", "https://example.com/y"];
  disk.repository("starter");
  // What a user would say of each checkout. `lastSeen` is its name, and its origins, since it was last opened.
  const checkouts = [];
  const learntIn = new Map();
  const add = (checkout) => checkouts.push({ origin: null, root: null, ...checkout, trees: [], lastSeen: undefined });
  const retire = (own) => {
    for (const tree of own.trees) disk.remove(tree);
    own.name = undefined;
  };
  const areKin = (own, other, origin) => own.origin !== null && own.origin === origin && own.root === other.root;

  async function use(own) {
    const folder = random.pick([own.name, ...own.trees]);
    const visible = await known(folder);
    own.lastSeen = { name: own.name, origins: [own.origin], isGit: own.isGit };
    for (const [memory, other] of learntIn) {
      const { name, origins, hasMoved } = other.lastSeen;
      // What became of a checkout that is no longer where it was cannot be known.
      const isOutOfSight = hasMoved || other.name !== name;
      const mayShow = (isOutOfSight ? origins : [other.origin]).some((origin) => areKin(own, other, origin));
      const mustShow = origins.length === 1 && areKin(own, other, other.origin);
      if (other === own || mustShow) expect(visible).toContain(memory);
      else if (!mayShow) expect(visible).not.toContain(memory);
    }
    const memory = `memory ${learntIn.size}`;
    await learn(folder, memory);
    learntIn.set(memory, own);
  }
  const creations = [
    (name) => [disk.make(name), add({ name })],
    (name) => [disk.init(name), add({ name, isGit: true })],
    (name) => [disk.clone("starter", name, STARTER), add({ name, isGit: true, origin: STARTER, root: "starter" })],
    (name, own) => own?.root && own.origin && [disk.clone(own.name, name, own.origin), add({ ...own, name })],
    (name, own) => own?.trees.length === 0 && [disk.copy(own.name, name), add({ ...own, name })],
    function rename(name, own) {
      if (!own) return;
      disk.rename(own.name, name);
      own.name = name;
      if (own.lastSeen) own.lastSeen.hasMoved = true;
      if (own.trees.length > 0) disk.git(name, "worktree", "repair");
    },
  ];
  function commit(own, step) {
    if (!own.isGit) disk.init(own.name);
    disk.commit(own.name);
    Object.assign(own, { isGit: true, root: own.root ?? `root ${step}` });
  }
  function changeOrigin(own, step) {
    if (!own.root) commit(own, step);
    own.origin = own.origin && random.chance(0.2) ? null : random.pick(ORIGINS);
    disk.setOrigin(own.name, own.origin);
    own.lastSeen?.origins.push(own.origin);
  }
  function addWorktree(own, step) {
    if (!own.root) commit(own, step);
    disk.git(own.name, "worktree", "add", "--detach", disk.path(`tree ${step}`));
    own.trees.push(`tree ${step}`);
  }
  function initAgain(own) {
    const { name } = own;
    if (!own.lastSeen?.isGit) return;
    retire(own);
    disk.remove(`${name}/.git`);
    disk.init(name);
    add({ name, isGit: true });
  }
  const remove = (own) => [disk.remove(own.name), retire(own)];
  const changes = [commit, changeOrigin, changeOrigin, changeOrigin, addWorktree, initAgain, remove];

  const living = () => checkouts.filter(({ name }) => name);
  for (let step = 0; step < 50; step++) {
    const own = random.pick(living());
    const freeName = random.pick(NAMES.filter((name) => !living().some((other) => other.name === name)));
    if (own && random.chance(0.45)) await use(own);
    else if (freeName && (!own || random.chance(0.55))) random.pick(creations)(freeName, own);
    else random.pick(changes)(own, step);
  }
  for (const own of [...living(), ...living()]) await use(own);
  const listed = listProjectLines(store.db).flatMap(({ id }) => listMemories(store.db, id));
  expect(listed.map(({ content }) => content).sort()).toEqual([...learntIn.keys()].sort());
});
