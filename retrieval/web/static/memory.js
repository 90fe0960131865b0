// Small values that outlast a reload. Where storage is refused or full, they last until one.

function memory(storage) {
  const held = new Map();
  return {
    get(key) {
      try {
        return held.has(key) ? held.get(key) : JSON.parse(storage().getItem(key));
      } catch {
        return null;
      }
    },
    set(key, value) {
      try {
        storage().setItem(key, JSON.stringify(value));
        held.delete(key);
      } catch {
        held.set(key, value);
      }
    },
  };
}

export const ofThisTab = memory(() => sessionStorage);
export const lasting = memory(() => localStorage);
