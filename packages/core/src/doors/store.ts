// The SQLite store: opening and mending it, and its projects, sessions and accounts.

export { compareSessions, locate } from "../engine/missing.ts";
export type { BackgroundCall } from "../store/background-calls.ts";
export { callsOfSession, failuresSince, insertBackgroundCall } from "../store/background-calls.ts";
export type { Checkout } from "../store/checkouts.ts";
export { listCheckouts } from "../store/checkouts.ts";
export { insertCompartment } from "../store/compartments.ts";
export { abandonedWorkshops, damagedCopies, removeAbandonedWorkshops } from "../store/copies.ts";
export type { Database } from "../store/driver.ts";
export { beginSnapshot, faultOf, openDatabase } from "../store/driver.ts";
export { newestEntryAt, readMessage, readPath, undoneKeysOf } from "../store/entries.ts";
export type { HeldSession } from "../store/forgetting.ts";
export {
  deleteProjectContents,
  deleteSessionWhole,
  emptySession,
  readHeldSessions,
  readProjectContents,
} from "../store/forgetting.ts";
export { identifyProject, leaveProject } from "../store/identify.ts";
export type { LeaseRow } from "../store/leases.ts";
export { deleteLease, isRunning, isStale, staleLeases, unsavedSessionsOf } from "../store/leases.ts";
export { joinProject, moveSession } from "../store/moving.ts";
export type { Project, ProjectLine } from "../store/projects.ts";
export {
  foldersOfProject,
  hasProject,
  listFolders,
  listProjectLines,
  listProjects,
  projectsWithRoot,
} from "../store/projects.ts";
export { dropPlansQuoting } from "../store/quotes.ts";
export type { CostUnit, Period, RequestRow } from "../store/requests.ts";
export { readPeriods, readRequests } from "../store/requests.ts";
export { countRows, integrityComplaints, salvageStore } from "../store/salvage.ts";
export type { SessionLine, SessionRow } from "../store/sessions.ts";
export {
  deleteSession,
  lastActiveSession,
  readSession,
  readSessionLines,
  saveSession,
  sessionHandle,
  sessionIdsOf,
} from "../store/sessions.ts";
export type { Cost } from "../store/spending.ts";
export { costsOfProjects, costsOfSessions } from "../store/spending.ts";
export { IN_MEMORY, remedyFor, Store } from "../store/store.ts";
export { readStoredPath } from "../store/stored-path.ts";
export { readTakenTools } from "../store/taken-tools.ts";
export { tidyStore } from "../store/tidy.ts";
export { IMPORTED, isMissingNow, readWhereabouts } from "../store/whereabouts.ts";
