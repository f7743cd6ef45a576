// Sorts dropped files into cubes and their frames, by the names that the service goes by.

import { Problem } from "../api.js";
import { t } from "../language.js";
import { openDialog } from "../parts/dialog.js";
import { field, menu } from "../parts/forms.js";
import { hint } from "../parts/layout.js";
import { session } from "../session.js";

const HEADER = /\.hdr$/i;
const KINDS = [
  ["sample", t("A sample")],
  ["white", t("The white frame")],
  ["dark", t("The dark frame")],
];

export const isHeader = (file) => HEADER.test(file.name);

/** The `cubes`, each with its frames, and the `unused` files. It may ask which is which. */
export async function sortCubes(files) {
  const named = (names) =>
    files.filter((file) => names.some((name) => name.toLowerCase() === file.name.toLowerCase()));
  const all = files.filter(isHeader).map((header) => {
    const name = header.name.replace(HEADER, "");
    const data = named(session.cube_names.data.map((suffix) => name + suffix));
    if (data.length === 1) return { name, header, data: data[0] };
    throw new Problem({
      cause: t("{file} needs exactly one data file of the same name.", { file: header.name }),
      fix: t("Drop the header and its data file together."),
    });
  });
  for (const cube of all) {
    for (const kind of ["white", "dark"]) {
      const [header] = named(
        session.cube_names[kind].map((each) => each.split("{}").join(cube.name)),
      );
      cube[kind] = all.find((each) => each.header === header);
    }
  }
  const cubes = all.filter((cube) => !all.some(({ white, dark }) => [white, dark].includes(cube)));
  const unused = files.filter(
    (file) => !all.some(({ header, data }) => [header, data].includes(file)),
  );
  const isClear = cubes.length === 1 || cubes.every((cube) => cube.white);
  return {
    unused,
    cubes: isClear ? cubes : await new Promise((...ends) => askWhichIsWhich(cubes, ...ends)),
  };
}

function askWhichIsWhich(cubes, resolve, reject) {
  const guess = (name) => /white|dark/.exec(name.toLowerCase())?.[0] ?? "sample";
  openDialog({
    title: t("Which cube is which?"),
    content: [
      hint(t("Raw counts need a white frame. The frames chosen here serve every sample.")),
      cubes.map((cube) => field(cube.header.name, menu("kind", KINDS, guess(cube.name)))),
    ],
    confirm: t("Measure"),
    submit(_, data) {
      const [samples, white, dark] = KINDS.map(([kind]) =>
        cubes.filter((_, index) => data.getAll("kind")[index] === kind),
      );
      if (!samples.length || white.length > 1 || dark.length > 1) {
        throw new Problem({
          cause: t("Choose at least one sample, and at most one of each frame."),
        });
      }
      const framed = (cube) => ({
        ...cube,
        white: cube.white ?? white[0],
        dark: cube.dark ?? dark[0],
      });
      resolve(samples.map(framed));
    },
    onclose: () => reject(new Problem({ cause: t("The measurement was cancelled.") })),
  });
}

export function cubeParts(cube) {
  const parts = new FormData();
  for (const [prefix, each] of [
    ["", cube],
    ["white_", cube.white],
    ["dark_", cube.dark],
  ]) {
    if (!each) continue;
    parts.append(`${prefix}header`, each.header);
    parts.append(`${prefix}data`, each.data);
  }
  return parts;
}
