set sql dialect 1;
create table prices (id int primary key, price numeric(15, 2), sold date default "NOW");
create view halves (half) as select id / 2 from prices;
create generator numbers;
commit;
insert into prices (id, price) values (1, 2.5);
set term ^;
create procedure greeting (id int) returns (text varchar(20)) as begin
  text = "local " || (select price from prices where id = :id);
  suspend;
end^
create procedure old_name as declare window int; begin window = gen_id(numbers, 1); end^
create trigger rounds for prices before update as begin new.price = old.price + 1; end^
commit^
