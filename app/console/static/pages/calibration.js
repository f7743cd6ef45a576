// One calibration: its files, the targets, the plots, the exclusions and the trainings.

import { choicesCard } from "../calibrate/choices.js";
import { exclusionCards } from "../calibrate/exclusions.js";
import { filesCard } from "../calibrate/files.js";
import { plotsCard } from "../calibrate/plots.js";
import { trainerNotice, trainingCard } from "../calibrate/trainings.js";
import { live, Workspace } from "../calibrate/workspace.js";
import { t } from "../language.js";
import { crumb, heading } from "../parts/layout.js";
import { problemNotice } from "../parts/notices.js";

export async function calibrationPage({ id = "-" }, signal) {
  const work = await Workspace.open(id, signal);
  return [
    crumb(t("Calibrate"), "calibrate", {}),
    heading(t("Calibration of {task}", work.state)),
    live(
      () => work.state.has_trainer,
      (found) => !found && trainerNotice(),
    ),
    live(
      () => work.trouble?.message,
      () => work.trouble && problemNotice(work.trouble),
    ),
    filesCard(work),
    live(
      () => work.preview != null,
      (read) =>
        read && [choicesCard(work), plotsCard(work), exclusionCards(work), trainingCard(work)],
    ),
  ];
}
