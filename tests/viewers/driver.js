// Uses the page as a reader would, and replaces it with the result as JSON.
const all = (selector) => [...document.querySelectorAll(selector)];
const texts = (selector) => all(selector).map((element) => element.textContent);
const text = (selector) => texts(selector)[0];
const named = (selector, name) => all(selector).find((element) => element.textContent === name);
const view = (name) => click(all(`[data-view=${name}]`)[0]);

function click(element) {
  element.click();
  // The browser would tell the page in a later task, after it has printed the document.
  dispatchEvent(new Event("hashchange"));
  return true;
}

function type(selector, value) {
  Object.assign(all(selector)[0], { value }).dispatchEvent(new Event("input"));
}

function drive(steps) {
  const errors = [];
  addEventListener("error", ({ message }) => errors.push(message));
  addEventListener("load", () => {
    let value = null;
    try {
      value = steps();
    } catch (error) {
      errors.push(error.stack);
    }
    const json = JSON.stringify({ errors, value });
    const escaped = json.replace(/[<>&]/g, (sign) => `\\u00${sign.charCodeAt(0).toString(16)}`);
    document.documentElement.replaceChildren(Object.assign(document.createElement("output"), { textContent: escaped }));
  });
}
