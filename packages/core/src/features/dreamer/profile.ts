import { listMemories, PROFILE } from "../../store/memories.ts";
import { listObservations } from "../../store/observations.ts";
import { element } from "../../text/markup.ts";
import { couldShowHabit, promoteHabit } from "../memory/profile.ts";
import type { Dream } from "./dream.ts";

const MOST_OBSERVATIONS = 80;

const PROFILE_REVIEW = `These are sightings of how one user likes a coding agent to work. Group those that show the same habit, and for each group of two or more write:
<habit ids="1,4,9">the habit in one short sentence, in the user's language</habit>
Only habits that hold in any project, and with no name of a person, client or host. For one that the profile has already, copy its wording exactly. If there is no group, reply <done/>.`;

export async function reviewProfile(dream: Dream): Promise<void> {
  const threshold = dream.agent.owner.settings.dreamer.user_memories.promotion_threshold;
  const observations = dream.read((db) => listObservations(db, MOST_OBSERVATIONS));
  const newestId = observations[0]?.id ?? 0;
  if (!couldShowHabit(observations, threshold) || newestId <= Number(dream.lastSeen(PROFILE) ?? 0)) return;
  const profile = dream.read((db) => listMemories(db, PROFILE, { limit: 40 }));
  const material = [
    element("profile", {}, profile.map(({ content }) => content).join("\n")),
    element("sightings", {}, observations.map(({ id, content }) => `#${id} ${content}`).join("\n")),
  ].join("\n");
  const habits = await dream.ask({ instructions: PROFILE_REVIEW, material, kinds: ["habit"] });
  await dream.write((db) => {
    dream.markChecked(db, 0, String(newestId), PROFILE);
    for (const { ids, text: content } of habits) {
      const sightings = listObservations(db).filter(({ id }) => ids.includes(id));
      if (content) promoteHabit(db, { content, sightings }, threshold, dream.author);
    }
  });
}
