// RunEcho checksum 000000000000. If you edit this file, the installer leaves it alone.
// Reads RunEcho's skills for opencode 2, which takes no folder from a plugin and looks only in `~/.claude`.

import { readdir, readFile } from "node:fs/promises";
import { join } from "node:path";

/** @typedef {{id: string, name: string, description?: string, autoinvoke: boolean, path: string, content: string}} Skill */

/** @type {(folder: string) => Promise<Skill[]>} */
export const readSkills = async (folder) => {
  const skills = [];
  for (const id of await readdir(folder).catch(() => [])) {
    if (!id.startsWith("ai-")) continue;
    const path = join(folder, id, "SKILL.md");
    const text = await readFile(path, "utf8").catch(() => "");
    const [, frontMatter, content] = /^---\n(.*?)\n---\n(.*)$/s.exec(text) ?? [];
    if (!frontMatter?.includes("RunEcho checksum")) continue;
    const description = /^description: "?(.*?)"?$/m.exec(frontMatter)?.[1];
    const autoinvoke = !frontMatter.includes("disable-model-invocation: true");
    skills.push({ id, name: id, description, autoinvoke, path, content });
  }
  return skills;
};
