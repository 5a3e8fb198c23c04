// Ask for an API key, and remember it for as long as the tab lives.

const dialog = document.getElementById("key-dialog");
const input = dialog.querySelector("input");
let asking = null; // Requests that are refused together share one question.

export const storedKey = () => sessionStorage.getItem("key") ?? "";

/** Resolves to whether a key was given. */
export function askForKey(reason) {
  asking ??= new Promise((resolve) => {
    document.getElementById("key-reason").textContent = `${reason} It is kept until you close this tab.`;
    input.value = dialog.returnValue = "";
    dialog.onclose = () => {
      if (dialog.returnValue) sessionStorage.setItem("key", input.value.trim());
      asking = null;
      resolve(Boolean(dialog.returnValue));
    };
    dialog.showModal();
  });
  return asking;
}
