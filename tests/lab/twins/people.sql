-- Wide rows of text, with NULLs, padding, long keys, and columns that depend on each other.
create table person (
  code varchar(30) character set utf8 not null primary key, mail varchar(80) character set utf8 unique,
  town varchar(40) character set win1252 collate pxw_intl, postcode char(10), remark varchar(500),
  ticket char(16) character set octets, is_active boolean, score double precision);
commit;
set term ^;
execute block as declare i int = 0; begin
  while (i < 12000) do begin
    insert into person values ('CUSTOMER-' || lpad(:i, 10, '0'),
      iif(mod(:i, 3) = 0, null, lower(uuid_to_char(gen_uuid())) || '@example.org'),
      'Town number ' || (mod(:i * 31, 900) / 6), 10000 + mod(:i * 31, 900),
      iif(mod(:i, 4) = 0, rpad('', mod(:i * 13, 400), uuid_to_char(gen_uuid())), null),
      gen_uuid(), mod(:i, 10) > 0, :i / 7e0);
    i = i + 1;
  end
end^
set term ;^
commit;
create index person_place on person (town, postcode);
create descending index person_score on person (score);
create view active_person as select code from person where is_active;
