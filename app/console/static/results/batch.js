export { tallies } from "../parts/badges.js";
