-- older code: incompatible

create table products (
  sku            text collate "C" primary key,
  name           text not null,
  unit           text,
  reorder_level  numeric,
  search         text collate "C" not null  -- the SKU and the name without case, accents or punctuation
);
