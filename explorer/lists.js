// A list of several choices stays open after one is made. It then covers the fields below it, and a click that was
// meant for them picks another entry. So it is closed, as the Tab key would close it.
if (!window.pybridgeClosesLists) {
  window.pybridgeClosesLists = true;
  const closeSoon = () => {
    const list = document.querySelector("[data-testid=stMultiSelect] input[aria-expanded=true]");
    if (list) setTimeout(() => list.dispatchEvent(new KeyboardEvent("keydown", { key: "Tab", bubbles: true })));
  };
  document.addEventListener("click", (event) => event.target.closest("[role=option], [data-tag] button") && closeSoon(), true);
  document.addEventListener("keydown", (event) => event.key === "Enter" && closeSoon(), true);
}
