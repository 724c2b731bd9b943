// A table's URL is #/NAME, or #/NAME/TAB.

export const linkTo = (table, tab = "") => `#/${encodeURIComponent(table)}${tab && `/${tab}`}`;

/** @returns {{table: string, tab: string}} with no table for the list */
export function currentRoute() {
  const [, table = "", tab = ""] = location.hash.split("/");
  try {
    return { table: decodeURIComponent(table), tab };
  } catch {
    return { table, tab }; // the server will say what is wrong with the name
  }
}
