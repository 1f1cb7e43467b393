-- older code: incompatible

create table products (
  sku            text collate "C" primary key,
  name           text not null,
  unit           text,
  reorder_level  numeric
);
