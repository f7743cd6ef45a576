// What this tab keeps across Back, a reload and a change of language, until its user signs out.

export function recall(name, fallback = null) {
  return JSON.parse(sessionStorage.getItem(name)) ?? fallback;
}

export const remember = (name, value) => sessionStorage.setItem(name, JSON.stringify(value));
export const forgetAll = () => sessionStorage.clear();

/** Restores the named controls inside `element`, and saves each as it changes. */
export function keepFields(element, name, except = []) {
  for (const control of element.querySelectorAll("input[name], select[name], textarea[name]")) {
    const isTicked = ["checkbox", "radio"].includes(control.type);
    if (except.includes(control.name) || control.readOnly) continue;
    if (["file", "password"].includes(control.type)) continue;
    const key = `${name}.${control.name}${isTicked ? `.${control.value}` : ""}`;
    const property = isTicked ? "checked" : "value";
    control[property] = recall(key, control[property]);
    element.addEventListener("input", () => remember(key, control[property]));
  }
  return element;
}
