// Streamlit makes a history entry of each change to the address, so of each stroke. Back should leave the page instead.
history.pushState = (state, title, url) => {
  const samePage = new URL(url, location).pathname === location.pathname;
  History.prototype[samePage ? "replaceState" : "pushState"].call(history, state, title, url);
};
