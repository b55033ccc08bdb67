import { join } from "node:path";
import { REPOSITORY } from "../hosts/products.ts";

export const DEMO_FOLDER = join(REPOSITORY, ".demo");
/** The home of the host that runs with the plugin. */
export const DEMO_HOME = join(DEMO_FOLDER, "with");
